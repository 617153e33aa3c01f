find_package(Boost REQUIRED)
farpoint_library(test_http . PUBLIC farpoint::base PRIVATE Boost::headers)
