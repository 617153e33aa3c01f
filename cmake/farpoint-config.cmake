# find_package(farpoint) defines farpoint::predict, which needs no gRPC.
# find_package(farpoint COMPONENTS client) adds farpoint::client.
include(CMakeFindDependencyMacro)

find_dependency(absl)
find_dependency(hwy)
find_package(Protobuf QUIET CONFIG)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf)
endif()
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/predict.cmake)

if(client IN_LIST farpoint_FIND_COMPONENTS)
  enable_language(C)  # For gRPC's own look-ups.
  find_dependency(gRPC)
  include(${CMAKE_CURRENT_LIST_DIR}/client.cmake)
endif()
