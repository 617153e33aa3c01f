// farpoint.v1's requests to rows, and predictions to its replies.
#pragma once

#include <cstddef>

#include "farpoint/status.h"
#include "farpoint/v1/prediction.pb.h"
#include "model/table/row_decoder.h"
#include "server/query.h"
#include "server/served_model.h"

namespace farpoint::server {

// How many rows Decode would give, found without allocating them.
size_t CountRows(const v1::PredictRequest& request, const RowDecoder& decoder);

absl::StatusOr<Query> Decode(const v1::PredictRequest& request, const RowDecoder& decoder);

absl::Status Encode(const v1::PredictRequest& request, const ServedModel& model,
                    const Predictions& predictions, v1::PredictResponse& response);

}  // namespace farpoint::server
