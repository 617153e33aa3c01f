farpoint_library(client . PUBLIC farpoint::table farpoint::prediction_proto
                 PRIVATE farpoint::model_proto)
