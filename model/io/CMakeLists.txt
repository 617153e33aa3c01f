farpoint_library(io .
  PUBLIC farpoint::table
  PRIVATE csv exif fmt png stb turbojpeg z $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
