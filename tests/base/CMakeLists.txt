farpoint_test(base . farpoint::base farpoint::store)
