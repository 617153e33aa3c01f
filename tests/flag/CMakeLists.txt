farpoint_test(flag . farpoint::test_support farpoint::train)
