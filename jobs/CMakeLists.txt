farpoint_library(jobs . PUBLIC farpoint::report farpoint::train)
