// How long a column may hold one value before it is stuck.
#pragma once

#include <span>

#include "farpoint/v1/drift.pb.h"

namespace farpoint {

// `values` are in order and without gaps. A batch of ordinary rows is taken for stuck with a chance
// of at most `level`.
v1::Runs FitRuns(std::span<const float> values, double level);

// The rows from which a batch that holds only `value` is stuck.
inline double StuckRows(const v1::Runs& runs, float value) {
  return value == runs.resting_value() ? runs.resting_rows() : runs.other_rows();
}

}  // namespace farpoint
