# What the tests need for the current Python and Arrow that scripts/install-tools brings. It reuses
# this build's libraries, which saves a second build of everything.
if(NOT EXISTS "${FARPOINT_TOOLS}/include/parquet")
  return()
endif()

add_compile_options(-O0)  # These are only glue, and no test is about their speed.

if(FARPOINT_PYTHON)
  get_target_property(module _native OUTPUT_NAME)
  if(NOT module MATCHES cpython-312)
    farpoint_python_module(native_for_tools cpython-312-${CMAKE_LIBRARY_ARCHITECTURE}
                           ${FARPOINT_TOOLS}/include/python3.12)
  endif()
endif()

set(lib ${FARPOINT_TOOLS}/lib)
farpoint_parquet(parquet_for_tests -Wl,${lib}/libparquet.so,${lib}/libarrow.so,-rpath,${lib})
target_compile_options(farpoint_parquet_for_tests PRIVATE -idirafter ${FARPOINT_TOOLS}/include)

add_executable(farpoint-with-arrow $<TARGET_OBJECTS:farpoint>)
get_target_property(libraries farpoint LINK_LIBRARIES)
# That Arrow loads other versions of Protobuf and gRPC, so ours are linked in and hidden.
target_link_libraries(farpoint-with-arrow PRIVATE
  "-Wl,--whole-archive,-l:libprotobuf.a,-l:libgrpc++.a,-l:libgrpc.a,-l:libgpr.a,--no-whole-archive"
  farpoint_parquet_for_tests ${libraries} -l:libupb.a)
target_link_options(farpoint-with-arrow PRIVATE
                    LINKER:--exclude-libs,ALL,--as-needed,--allow-shlib-undefined)
