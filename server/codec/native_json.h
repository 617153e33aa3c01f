// The JSON form of farpoint.v1's Predict.
#pragma once

#include <string>

#include "farpoint/v1/prediction.pb.h"
#include "server/codec/json.h"
#include "server/codec/targets.h"
#include "server/core/query.h"

namespace farpoint::server {

// {"model", "version", "checksum", "predictions"}, with the objects of `predict --format jsonl`.
struct JsonPredictions {
  std::string text;
};

// Each field of PredictRequest but its texts and rows is an option of that name, in both protocols.
const google::protobuf::FieldDescriptor* FindOption(const std::string& name);
absl::Status ReadOption(const std::string& name, const Json& value, v1::PredictRequest& request);

// Adds the rows and options of {"rows": [...], ...} to `request`. Only feedback has `targets`.
absl::Status ReadJsonRequest(std::string body, MemoryBudget::Share& memory,
                             v1::PredictRequest& request, TargetColumns* targets = nullptr);

inline ReplyForm FormOf(const v1::PredictRequest&, const JsonPredictions&) {
  return ReplyForm::kJson;
}
absl::Status Encode(const v1::PredictRequest& request, const Query& query,
                    const Predictions& predictions, JsonPredictions& response);

}  // namespace farpoint::server
