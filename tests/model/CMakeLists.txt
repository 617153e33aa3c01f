farpoint_test(model . farpoint::test_support farpoint::train)
target_compile_definitions(model_test PRIVATE FARPOINT_SHARED="${PROJECT_SOURCE_DIR}/../shared")
target_compile_options(model_test PRIVATE -O1)  # Its references do arithmetic.
