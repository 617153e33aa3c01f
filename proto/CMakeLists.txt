farpoint_proto(schema_proto FILES farpoint/v1/schema.proto)
file(GLOB model_parts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS farpoint/v1/*.proto)
list(FILTER model_parts EXCLUDE REGEX "schema|checkpoint|prediction")
farpoint_proto(model_proto FILES ${model_parts} LINK farpoint::schema_proto)
farpoint_proto(checkpoint_proto FILES farpoint/v1/checkpoint.proto LINK farpoint::model_proto)
farpoint_proto(prediction_proto GRPC FILES farpoint/v1/prediction.proto
               LINK farpoint::schema_proto gRPC::grpc++)
farpoint_proto(inference_proto GRPC FILES inference/inference.proto LINK gRPC::grpc++)
