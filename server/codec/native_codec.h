// farpoint.v1's requests to rows, and predictions to its replies.
#pragma once

#include "data/table/row_decoder.h"
#include "farpoint/status.h"
#include "farpoint/v1/prediction.pb.h"
#include "server/core/query.h"
#include "server/repository/served_model.h"

namespace farpoint::server {

absl::StatusOr<Outline> OutlineOf(const v1::PredictRequest& request, const RowDecoder& decoder);

absl::StatusOr<Rows> Decode(const v1::PredictRequest& request, const RowDecoder& decoder);

absl::Status Encode(const v1::PredictRequest& request, const ServedModel& model,
                    const Predictions& predictions, v1::PredictResponse& response);

}  // namespace farpoint::server
