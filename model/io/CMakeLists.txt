farpoint_library(io .
  PUBLIC farpoint::table
  PRIVATE csv exif fmt jpeg png stb z $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
