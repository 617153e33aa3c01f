# A project of its own, built against an installed farpoint.
cmake_minimum_required(VERSION 3.25)
project(embed LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(farpoint REQUIRED)
endif()

add_executable(embed embed.cc)
target_link_libraries(embed PRIVATE farpoint::predict)
