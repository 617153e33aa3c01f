find_package(Boost 1.81 REQUIRED)
find_package(OpenSSL REQUIRED)

farpoint_proto(standard_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR}/standard
               FILES grpc/health/v1/health.proto grpc/reflection/v1alpha/reflection.proto)

farpoint_library(server ".;core;repository;codec;grpc;http;net;monitoring"
  PUBLIC farpoint::predict farpoint::table farpoint::prediction_proto farpoint::inference_proto
  PRIVATE farpoint::drift farpoint::io farpoint::outputs farpoint::store farpoint::standard_proto
          gRPC::grpc++ prometheus-cpp::core Boost::headers nlohmann_json::nlohmann_json OpenSSL::SSL
          spdlog::spdlog absl::synchronization z)
target_compile_definitions(farpoint_server PRIVATE FARPOINT_VERSION="${PROJECT_VERSION}")
# Small folders are compiled with those that parse the same headers.
file(GLOB with_core *.cc codec/*.cc repository/*.cc)
file(GLOB with_http net/*.cc)
set_source_files_properties(${with_core} PROPERTIES UNITY_GROUP core)
set_source_files_properties(${with_http} PROPERTIES UNITY_GROUP http)
# <linux/tcp.h> clashes with the C library's, which Asio includes.
set_source_files_properties(net/connections.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The OpenAPI document becomes a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS http/openapi.json)
file(READ http/openapi.json document)
string(CONFIGURE "${document}" document @ONLY)
file(CONFIGURE OUTPUT openapi.cc @ONLY CONTENT [[
namespace farpoint::server {
extern const char* const kOpenApi = R"openapi(@document@)openapi";
}
]])
target_sources(farpoint_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/openapi.cc)
