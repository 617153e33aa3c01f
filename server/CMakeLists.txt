find_package(civetweb REQUIRED)
find_package(OpenSSL REQUIRED)
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)

farpoint_proto(health_proto ROOT ${GRPC_PROTO_DIR} FILES grpc/health/v1/health.proto)

farpoint_library(server .
  PUBLIC farpoint::predict farpoint::table farpoint::prediction_proto farpoint::inference_proto
  PRIVATE farpoint::store farpoint::health_proto gRPC::grpc++_reflection prometheus-cpp::core
          civetweb::civetweb nlohmann_json::nlohmann_json OpenSSL::Crypto spdlog::spdlog
          absl::synchronization)
set_source_files_properties(services.cc PROPERTIES COMPILE_DEFINITIONS
                            FARPOINT_VERSION="${PROJECT_VERSION}")
