# A target is made of the .cc files in its folders. A unity build compiles each folder as one file.

set(FARPOINT_WARNINGS -Wall -Wextra -Wshadow -Wno-sign-compare -Wno-missing-field-initializers
                      $<$<BOOL:${FARPOINT_WERROR}>:-Werror>)
# GCC takes the files of a unity build for headers, whose classes may hold no local types.
list(APPEND FARPOINT_WARNINGS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# Each of `folders` may be a pattern, whose matches are then compiled together.
function(farpoint_sources target folders)
  foreach(folder ${folders})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    target_sources(${target} PRIVATE ${sources})
    cmake_path(GET folder FILENAME group)
    string(MAKE_C_IDENTIFIER ${group} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE ${FARPOINT_WARNINGS})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

# farpoint_library(NAME FOLDERS [PUBLIC|PRIVATE libraries...]) defines farpoint::NAME.
function(farpoint_library name folders)
  add_library(farpoint_${name} STATIC)
  add_library(farpoint::${name} ALIAS farpoint_${name})
  set_target_properties(farpoint_${name} PROPERTIES EXPORT_NAME ${name})
  farpoint_sources(farpoint_${name} "${folders}")
  target_link_libraries(farpoint_${name} ${ARGN})
endfunction()

# farpoint_parquet(NAME libraries...) defines farpoint_NAME: Parquet over Arrow's libraries.
# It is objects and not an archive, so that it replaces without_parquet.cc.
function(farpoint_parquet name)
  add_library(farpoint_${name} OBJECT)
  farpoint_sources(farpoint_${name} ${PROJECT_SOURCE_DIR}/data/formats/parquet/with_arrow)
  target_link_libraries(farpoint_${name} PUBLIC farpoint::io ${ARGN})
endfunction()

# farpoint_python_module(TARGET ABI headers...) builds farpoint._native for one Python.
function(farpoint_python_module target abi)
  add_library(${target} MODULE)
  farpoint_sources(${target} ${PROJECT_SOURCE_DIR}/python)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME _native.${abi}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/farpoint
                        CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${target} SYSTEM PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE farpoint::jobs pybind11::headers)
  # It links neither gRPC nor Arrow, and shows other packages none of our libraries' symbols.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
endfunction()

# farpoint_test(NAME FOLDER libraries...) defines the GoogleTest program NAME_test. Optimising
# GoogleTest's macros takes far longer than running them.
function(farpoint_test name folder)
  add_executable(${name}_test)
  farpoint_sources(${name}_test ${folder})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_test PRIVATE -O0)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

# All that protoc writes, which is what a linter needs of the build.
add_custom_target(generated_sources)

# farpoint_proto(NAME [GRPC] [ROOT folder] FILES protos... LINK libraries...) defines
# farpoint::NAME. The files are in proto/ unless ROOT says otherwise.
function(farpoint_proto name)
  cmake_parse_arguments(arg GRPC ROOT "FILES;LINK" ${ARGN})
  if(NOT DEFINED arg_ROOT)
    set(arg_ROOT ${PROJECT_SOURCE_DIR}/proto)
  endif()
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  add_library(farpoint_${name} STATIC)
  add_library(farpoint::${name} ALIAS farpoint_${name})
  # protoc gives the same names to every file's statics.
  set_target_properties(farpoint_${name} PROPERTIES EXPORT_NAME ${name} UNITY_BUILD OFF)
  foreach(file ${arg_FILES})
    string(REGEX REPLACE "\\.proto$" "" stem ${out}/${file})
    set(made ${stem}.pb.cc ${stem}.pb.h)
    set(flags --cpp_out=${out})
    if(arg_GRPC)
      list(APPEND made ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
      list(APPEND flags --grpc_out=${out}
           --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    add_custom_command(
      OUTPUT ${made}
      COMMAND protobuf::protoc -I ${arg_ROOT} ${flags} ${file}
      DEPENDS ${arg_ROOT}/${file})
    list(APPEND all_made ${made})
  endforeach()
  target_sources(farpoint_${name} PRIVATE ${all_made})
  add_custom_target(generate_${name} DEPENDS ${all_made})
  add_dependencies(farpoint_${name} generate_${name})
  add_dependencies(generated_sources generate_${name})
  target_include_directories(farpoint_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(farpoint_${name} PUBLIC protobuf::libprotobuf ${arg_LINK})
endfunction()
