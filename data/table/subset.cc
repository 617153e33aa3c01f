#include "data/table/subset.h"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace farpoint {

Indices AllRows(size_t count) {
  Indices rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Indices Union(const Indices& a, const Indices& b) {
  Indices rows;
  std::ranges::set_union(a, b, std::back_inserter(rows));
  return rows;
}

Indices Without(const Indices& rows, const Indices& unwanted) {
  Indices left;
  std::ranges::set_difference(rows, unwanted, std::back_inserter(left));
  return left;
}

void Append(const Rows& more, Rows& rows) {
  for (const auto& [row, error] : more.errors) rows.errors[rows.size() + row] = error;
  rows.values.insert(rows.values.end(), more.values.begin(), more.values.end());
}

Dataset Subset(const Dataset& data, const Indices& rows) {
  Dataset subset{data.schema, {data.inputs.width}, {data.targets.width}};
  subset.inputs.values.reserve(rows.size() * data.inputs.width);
  for (const size_t row : rows) {
    std::ranges::copy(data.inputs[row], std::back_inserter(subset.inputs.values));
    if (data.targets.width > 0) {
      std::ranges::copy(data.targets[row], std::back_inserter(subset.targets.values));
    }
  }
  const auto take = [&](auto RowMetadata::*list) {
    if ((data.metadata.*list).empty()) return;
    for (const size_t row : rows) (subset.metadata.*list).push_back((data.metadata.*list)[row]);
  };
  take(&RowMetadata::groups);
  take(&RowMetadata::times);
  take(&RowMetadata::weights);
  return subset;
}

}  // namespace farpoint
