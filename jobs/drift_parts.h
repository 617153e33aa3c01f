// Drift over an input whose parts are read in different places: each is summarised, and the
// summaries are merged.
#pragma once

#include <ostream>

#include "jobs/drift.h"

namespace farpoint {

// A line for each group.
absl::Status WriteSummaries(const Predictor& predictor, const DriftRequest& request,
                            const DriftCheck& check, std::ostream& out);

// Adds the lines of the files `request.data`, where "-" is the standard input.
absl::Status MergeSummaries(const Predictor& predictor, const DriftRequest& request,
                            DriftCheck& check);

}  // namespace farpoint
