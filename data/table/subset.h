#pragma once

#include <cstddef>
#include <vector>

#include "farpoint/rows.h"

namespace farpoint {

// Row numbers, from 0.
using Indices = std::vector<size_t>;

// 0, 1, ... count - 1.
Indices AllRows(size_t count);
// Each takes rows in ascending order, and gives them so.
Indices Union(const Indices& a, const Indices& b);
Indices Without(const Indices& rows, const Indices& unwanted);

// Puts the rows of `more` after those of `rows`, with their errors.
void Append(const Rows& more, Rows& rows);
// The same, with new numbers for their groups. Where only one side has groups, each row of the
// other is a group of its own. The times are dropped, as they are counted over the whole table.
void Append(const Dataset& more, Dataset& data);

Dataset Subset(const Dataset& data, const Indices& rows);

// As many rows, in the same order, but each about as often as its weight says. This lets whatever
// counts rows alike honour the weights. Without any, `rows` themselves.
Indices ResampleByWeight(const Indices& rows, const Rows& targets);

}  // namespace farpoint
