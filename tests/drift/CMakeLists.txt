farpoint_test(drift . farpoint::drift)
