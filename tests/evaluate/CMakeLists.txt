farpoint_test(evaluate . farpoint::evaluate)
