add_custom_target(benchmarks DEPENDS farpoint)

function(farpoint_benchmark name)
  cmake_parse_arguments(arg "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${name}.cc ${arg_SOURCES})
  target_compile_options(${name} PRIVATE ${FARPOINT_WARNINGS})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  add_dependencies(benchmarks ${name})
endfunction()

farpoint_benchmark(grpc_benchmark
                   LINK farpoint::client farpoint::io farpoint::server
                        farpoint::test_http
                        nlohmann_json::nlohmann_json spdlog::spdlog)
farpoint_benchmark(internals LINK farpoint::train)
farpoint_benchmark(speed SOURCES fma_peak.cc LINK farpoint::train)
