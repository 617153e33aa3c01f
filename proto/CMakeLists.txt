farpoint_proto(schema_proto FILES farpoint/v1/schema.proto)
farpoint_proto(model_proto FILES farpoint/v1/model.proto LINK farpoint::schema_proto)
