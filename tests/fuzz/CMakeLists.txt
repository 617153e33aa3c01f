# Each NAME_fuzzer.cc is a target. Without FARPOINT_FUZZ they are only declared, for clang-tidy.
add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_compile_options(${name} PRIVATE ${FARPOINT_WARNINGS} -O0)
  target_link_libraries(${name} PRIVATE farpoint::io farpoint::predict farpoint::server farpoint::store
                                        farpoint::test_support)
  if(FARPOINT_FUZZ)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  endif()
endforeach()

if(FARPOINT_FUZZ)
  # Arithmetic has no paths for a fuzzer to find, and tracing it is slow.
  foreach(library simd gp train evaluate)
    target_compile_options(farpoint_${library} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
  # With sanitizers, optimising these takes minutes, and the fuzzers spend little time in them.
  foreach(library server evaluate checkpoint_proto prediction_proto inference_proto standard_proto)
    target_compile_options(farpoint_${library} PRIVATE -O0)
  endforeach()
endif()
