// The true targets in a request of feedback.
#pragma once

#include "farpoint/v1/prediction.pb.h"
#include "server/core/query.h"

namespace farpoint::server {

using TargetColumns = google::protobuf::RepeatedPtrField<v1::Column>;

// The model's targets for each row of `query`: from `columns`, or if there are none from the rows'
// own cells. A target that cannot be read is its row's error, and an absent one is a gap.
absl::StatusOr<Rows> DecodeTargets(const Query& query, const TargetColumns& columns);

}  // namespace farpoint::server
