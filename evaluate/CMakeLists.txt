farpoint_library(evaluate . PUBLIC farpoint::io farpoint::likelihood farpoint::predict
                 nlohmann_json::nlohmann_json)
add_subdirectory(report)
