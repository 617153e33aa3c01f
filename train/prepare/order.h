// Whether a table is a series, has groups, or holds independent rows.
#pragma once

#include <string>

#include "train/train.h"

namespace farpoint {

// Decides which rows may be held out from which, and returns a line that says what it found, if
// anything. A series is put in time order, with its origins, and gets its clock and its calendar.
// Rows that come in groups get those.
absl::StatusOr<std::string> FindFolds(TrainJob& job);

// Puts the rows of a series in the order of its clock, and gives each its time.
void SortByTime(Dataset& data, RowOrigins& origins);

}  // namespace farpoint
