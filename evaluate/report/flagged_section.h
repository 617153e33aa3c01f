#pragma once

#include "evaluate/evaluation.h"

namespace farpoint {

// Why a file's rows are flagged: how many for each cause, examples of the causes in turn, and some
// rows that were not flagged. The file must hold the columns of KeptForDrift.
absl::StatusOr<Json> FlaggedSection(const Predictor& predictor, const Answered& file,
                                    ThreadPool& pool);

}  // namespace farpoint
