#pragma once

#include <string>
#include <vector>

#include "evaluate/evaluation.h"

namespace farpoint {

struct ReportOptions {
  std::string title;
  std::string warning;  // For the top of the page.
  std::string by;       // What the verdicts on drift go by; see DriftSection.
  v1::DateOrder date_order = v1::DATE_ORDER_UNSPECIFIED;
  int threads = 1;
};

// One HTML page that needs no other file and no network. Its size does not grow with the rows. The
// files must have been answered with PredictOptions::detail, and hold the columns of KeptForDrift.
// `against` is a ComparisonJson, or null.
absl::StatusOr<std::string> RenderReport(const ReportOptions& options, const TestRun& run,
                                         const Json& against);

}  // namespace farpoint
