farpoint_library(data . PUBLIC farpoint::base farpoint::schema_proto absl::flat_hash_map
                 PRIVATE csv nlohmann_json::nlohmann_json utf8proc ZLIB::ZLIB)
