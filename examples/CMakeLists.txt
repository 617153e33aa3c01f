add_executable(predict_example predict.cc)
target_compile_options(predict_example PRIVATE ${FARPOINT_WARNINGS})
target_link_libraries(predict_example PRIVATE farpoint::client)
add_subdirectory(embed)
