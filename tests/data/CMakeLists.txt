farpoint_test(data . farpoint::io jpeg z)
