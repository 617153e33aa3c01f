// Chooses the rows of a pool whose labels would teach a model the most.
#pragma once

#include <string>
#include <vector>

#include "data/read/row_reader.h"
#include "farpoint/predictor.h"

namespace farpoint {

inline constexpr size_t kMostSelected = 5000;

struct Selected {
  std::vector<size_t> rows;  // Their places in the pool, from 0, the most useful first.
  Cells kept;                // The reader's kept columns of those rows.
  size_t pool_rows = 0;
  size_t bad_rows = 0;  // They are never chosen.
  std::string first_error;
};

// Streams the pool, in memory that does not grow with it. Rows that equal a chosen one are passed
// over, so there may be fewer than `count`.
absl::StatusOr<Selected> Select(const Predictor& predictor, RowReader& reader, size_t count,
                                ThreadPool& pool);

}  // namespace farpoint
