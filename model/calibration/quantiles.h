// Quantiles and chances that a caller asks for. They come from the intervals' own distribution, so
// they agree with `lower` and `upper`, and with each other.
#pragma once

#include "farpoint/predictions.h"
#include "farpoint/status.h"

namespace farpoint {

absl::Status CheckQuantiles(const v1::Schema& schema, const PredictOptions& options);

// Writes `quantiles` and `prob_above` of one row, whose mean and variance are written already.
void WriteQuantiles(size_t row, Predictions& answers);

}  // namespace farpoint
