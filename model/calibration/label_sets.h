// Sets of classes that hold the true one: conformal prediction for each class apart (Sadinle, Lei
// and Wasserman, 2019), so that a rare class is covered as often as a common one.
#pragma once

#include "data/table/subset.h"
#include "farpoint/predictions.h"
#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

// Sets `calibration.classes` from those of the held-out `rows` that have a label. A class keeps its
// `old` scores unless it has as many new ones, or enough.
void CalibrateLabelSets(const Predictions& answers, const Rows& labels, const Indices& rows,
                        const v1::Calibration& old, v1::Calibration& calibration);

absl::Status CheckLabelSets(const v1::Model& model, const PredictOptions& options);

// A class is in the set if its probability reaches the one that `interval_level` of its held-out
// rows reached; with too few of those, always. A set that would be empty gets the likeliest class.
void WriteLabelSet(size_t row, Predictions& answers);

}  // namespace farpoint
