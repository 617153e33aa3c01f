farpoint_library(client . PUBLIC farpoint::data farpoint::prediction_proto
                 PRIVATE farpoint::model_proto)
