farpoint_test(server . farpoint::server farpoint::client farpoint::store farpoint::test_support)
