find_package(civetweb REQUIRED)
find_package(OpenSSL REQUIRED)

farpoint_library(server .
  PUBLIC farpoint::predict farpoint::prediction_proto farpoint::inference_proto
  PRIVATE farpoint::store gRPC::grpc++_reflection prometheus-cpp::core civetweb::civetweb
          nlohmann_json::nlohmann_json OpenSSL::Crypto spdlog::spdlog)
set_source_files_properties(services.cc PROPERTIES COMPILE_DEFINITIONS
                            FARPOINT_VERSION="${PROJECT_VERSION}")
