farpoint_test(flag . farpoint::test_support farpoint::train)
target_compile_options(flag_test PRIVATE -O1)  # Its references do arithmetic.
