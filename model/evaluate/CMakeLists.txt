farpoint_library(evaluate . PUBLIC farpoint::data)
