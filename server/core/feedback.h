// Scoring a model's answers against their true targets.
#pragma once

#include "farpoint/v1/prediction.pb.h"
#include "server/core/query.h"

namespace farpoint::server {

// Sums over the rows that have all their targets and no error, as `farpoint evaluate` takes them.
// The other rows' errors are added to `errors`, unless that is null.
v1::VersionScores ScoreRows(const Query& query, const Predictions& predictions, const Rows& targets,
                            google::protobuf::RepeatedPtrField<v1::RowError>* errors);

}  // namespace farpoint::server
