farpoint_library(data .
  PUBLIC farpoint::base farpoint::schema_proto absl::flat_hash_map
  PRIVATE csv exif fmt png stb turbojpeg utf8proc z
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
