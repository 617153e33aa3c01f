#pragma once

#include <string>

#include "evaluate/evaluation.h"

namespace farpoint {

// The column that the report's verdicts go by unless the user names one: the first timestamp, if
// there is any.
std::string DefaultTimeColumn(const v1::Schema& schema);

// The verdict on `test`, a verdict for each group of `by` (see Grouping), and for each changed
// column where it changed and its values before and after. Without `by`, the groups are periods or
// else stretches of the file, of a length that suits it. The file must hold the columns of
// KeptForDrift.
absl::StatusOr<Json> DriftSection(const Predictor& predictor, const Answered& test,
                                  const std::string& by, v1::DateOrder order);

}  // namespace farpoint
