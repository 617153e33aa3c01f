add_executable(farpoint)
farpoint_sources(farpoint .)
set_target_properties(farpoint PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(farpoint PRIVATE FARPOINT_VERSION="${PROJECT_VERSION}")
target_link_libraries(farpoint PRIVATE
  CLI11::CLI11
  farpoint::client
  farpoint::jobs
  farpoint::report
  farpoint::server
  spdlog::spdlog
)
