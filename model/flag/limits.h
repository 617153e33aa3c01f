// What held for each number in every training row: its range, its sign, and being whole. These see
// what distances miss, such as -50 in a column of prices.
#pragma once

#include <memory>

#include "data/table/subset.h"
#include "model/flag/scorer.h"

namespace farpoint {

v1::Limits FitLimits(const Rows& table, const Indices& rows, const Layout& layout);

std::unique_ptr<const Scorer> MakeLimits(const v1::Limits& stored, const Layout& layout);

// The nearest value that keeps to the bounds.
double Conform(const v1::Bounds& bounds, double value);

}  // namespace farpoint
