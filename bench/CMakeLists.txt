add_executable(grpc_benchmark grpc_benchmark.cc)
target_compile_options(grpc_benchmark PRIVATE ${FARPOINT_WARNINGS})
target_link_libraries(grpc_benchmark PRIVATE farpoint::client farpoint::server
                      nlohmann_json::nlohmann_json spdlog::spdlog)
