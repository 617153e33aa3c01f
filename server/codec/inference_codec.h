// The Open Inference Protocol's tensors to rows, and predictions to its tensors.
#pragma once

#include "data/table/row_decoder.h"
#include "farpoint/status.h"
#include "inference/inference.pb.h"
#include "server/core/query.h"
#include "server/repository/served_model.h"

namespace farpoint::server {

// Its rows are those that the request claims to have, which is all that Decode would allocate.
absl::StatusOr<Outline> OutlineOf(const inference::ModelInferRequest& request,
                                  const RowDecoder& decoder);

absl::StatusOr<Rows> Decode(const inference::ModelInferRequest& request, const RowDecoder& decoder);

// Fails if the request asks for an output that there is not.
absl::Status Encode(const inference::ModelInferRequest& request, const ServedModel& model,
                    const Predictions& predictions, inference::ModelInferResponse& response);

// Fills in the inputs and outputs.
absl::Status DescribeTensors(const ServedModel& model, inference::ModelMetadataResponse& response);

}  // namespace farpoint::server
