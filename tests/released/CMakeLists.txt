add_executable(caller_0_1 0.1/caller.cc)
target_compile_options(caller_0_1 PRIVATE ${FARPOINT_WARNINGS})
target_link_libraries(caller_0_1 PRIVATE farpoint::client farpoint::predict)
