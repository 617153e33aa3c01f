// Streams a table through a check for drift.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "evaluate/report/drift_check.h"
#include "jobs/note.h"

namespace farpoint {

struct DriftRequest {
  Paths data;
  std::string by;  // See Grouping.
  std::vector<std::string> ignore;
  // A gap is read, and so counted, even in a column where the model then refuses it.
  ReadOptions read{.targets = ReadOptions::Targets::kIgnored, .allow_missing = true};
  int threads = 1;
  bool allow_missing = false;  // Whether the model imputes that gap instead.
  // `data` is one part of the input, and may be empty or all unreadable.
  bool summarise = false;
  bool merge = false;  // `data` holds the summaries of the parts.
};

// `predictor` must outlive the check. `name` is the model's, for messages.
absl::StatusOr<std::unique_ptr<DriftCheck>> CheckDrift(const Predictor& predictor,
                                                       const std::string& name,
                                                       DriftRequest request, const Note& note);

}  // namespace farpoint
