#pragma once

#include <optional>

#include "farpoint/status.h"
#include "model/features/training_set.h"

namespace farpoint {

// Fits `model.ood_score`, of the combined kind by default, to the training rows' inputs. A guard
// has no network whose entropy could be combined, so its kind becomes "support". Rows like the
// `faults`, if there are any, score higher.
//
// Returns, for a series, the scores of its last stretches, each under a flag that was fitted
// without it. There are none for other tables, for images, or for the entropy.
absl::StatusOr<std::vector<double>> FitFlag(const TrainingSet& set, const Rows& faults,
                                            std::optional<v1::OodScoreKind> kind, v1::Model& model);

}  // namespace farpoint
