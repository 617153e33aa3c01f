// farpoint.v1's requests to rows, and predictions to its replies.
#pragma once

#include "farpoint/v1/prediction.pb.h"
#include "server/core/query.h"

namespace farpoint::server {

absl::StatusOr<PredictOptions> OptionsOf(const v1::PredictRequest& request);
absl::StatusOr<RequestSize> SizeOf(const v1::PredictRequest& request, const RowDecoder& decoder);
absl::StatusOr<Rows> Decode(const v1::PredictRequest& request, const RowDecoder& decoder);
// For a request that decodes. Both arguments must outlive the result.
SentRows AsSent(const v1::PredictRequest& request, const RowDecoder& decoder);
// Whether it has values without names, which are read in the model's order.
bool IsPositional(const v1::PredictRequest& request, const v1::Schema& schema);
absl::Status ReadIds(const v1::PredictRequest& request, Query& query);

// A row's entry, of which `column` must have one.
Cell CellAt(const v1::Column& column, int row);
inline size_t Length(const v1::Column& column) {
  return column.numbers_size() + column.texts_size();
}

inline ReplyForm FormOf(const v1::PredictRequest& request, const v1::PredictResponse&) {
  return request.has_packed() ? ReplyForm::kColumns : ReplyForm::kMessages;
}
absl::Status Encode(const v1::PredictRequest& request, const Query& query,
                    const Predictions& predictions, v1::PredictResponse& response);

}  // namespace farpoint::server
