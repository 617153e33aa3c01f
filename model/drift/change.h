// A change in a few plain words.
#pragma once

#include <string>

#include "model/drift/column_tally.h"

namespace farpoint {

// The main part of a column's change, as in "median 70 → 77", "new category Voucher in 5%" and
// "now always missing".
std::string DescribeChange(const ColumnTally& tally, const ColumnFindings& findings);

// As in "0.4%", "5%" and "99.7%". Only none is "0%", and only all is "100%".
std::string Percent(double share);

}  // namespace farpoint
