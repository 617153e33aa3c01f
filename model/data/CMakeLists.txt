farpoint_library(data . PUBLIC farpoint::base farpoint::schema_proto)
