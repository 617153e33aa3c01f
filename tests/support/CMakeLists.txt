farpoint_library(test_support . PUBLIC farpoint::predict PRIVATE farpoint::train)
