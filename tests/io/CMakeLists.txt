farpoint_test(io . farpoint::io jpeg z)
