#pragma once

#include <cstddef>
#include <vector>

#include "farpoint/rows.h"

namespace farpoint {

// Row numbers, from 0.
using Indices = std::vector<size_t>;

Dataset Subset(const Dataset& data, const Indices& rows);

}  // namespace farpoint
