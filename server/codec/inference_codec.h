// The Open Inference Protocol's tensors to rows, and predictions to its tensors.
#pragma once

#include "inference/inference.pb.h"
#include "server/core/query.h"

namespace farpoint::server {

absl::StatusOr<PredictOptions> OptionsOf(const inference::ModelInferRequest& request);
// Its rows are those that the request claims to have, which is all that Decode would allocate.
absl::StatusOr<RequestSize> SizeOf(const inference::ModelInferRequest& request,
                                   const RowDecoder& decoder);
absl::StatusOr<Rows> Decode(const inference::ModelInferRequest& request, const RowDecoder& decoder);
SentRows AsSent(const inference::ModelInferRequest& request, const RowDecoder& decoder);
bool IsPositional(const inference::ModelInferRequest& request, const v1::Schema& schema);
inline absl::Status ReadIds(const inference::ModelInferRequest&, Query& query) {
  FindIds(query);
  return absl::OkStatus();
}

inline ReplyForm FormOf(const inference::ModelInferRequest&, const inference::ModelInferResponse&) {
  return ReplyForm::kColumns;
}
// Fails if the request asks for an output that there is not.
absl::Status Encode(const inference::ModelInferRequest& request, const Query& query,
                    const Predictions& predictions, inference::ModelInferResponse& response);

// Fills in the inputs and outputs.
absl::Status DescribeTensors(const ServedModel& model, inference::ModelMetadataResponse& response);

}  // namespace farpoint::server
