// Outliers, which the manual calls wild: training rows that no sound measurement could have given.
// One of them can set a column's scale, and a few set the flag's threshold.
#pragma once

#include <string>
#include <vector>

#include "data/table/table_report.h"
#include "farpoint/rows.h"
#include "train/prepare/split.h"

namespace farpoint {

// Takes the wild rows out of every part of `split`; they keep their places in `data`. A logger's
// frequent stand-in for "no reading" is recorded in the schema, and its cells become gaps. Returns
// what the user should be told. Images and embeddings are left as they are.
//
// A number is wild if it lies far beyond where its column's own tail leads, so prices and claims
// are not. Nor is what sets a class or a category apart.
std::vector<std::string> RemoveOutliers(Dataset& data, const RowOrigins& origins, Split& split);

// A warning for each column that RemoveOutliers would have found fault with.
std::vector<std::string> WarnOfOutliers(Dataset data);

}  // namespace farpoint
