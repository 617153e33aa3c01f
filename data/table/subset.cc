#include "data/table/subset.h"

#include <algorithm>
#include <cmath>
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
  if (!rows.weights.empty() || !more.weights.empty()) {
    rows.weights.resize(rows.size(), 1);
    for (size_t i = 0; i < more.size(); ++i) rows.weights.push_back(more.weight(i));
  }
  rows.values.insert(rows.values.end(), more.values.begin(), more.values.end());
}

void Append(const Dataset& more, Dataset& data) {
  std::vector<size_t>& groups = data.metadata.groups;
  if (!groups.empty() || !more.metadata.groups.empty()) {
    if (groups.empty()) groups = AllRows(data.inputs.size());
    const size_t next = groups.empty() ? 0 : std::ranges::max(groups) + 1;
    for (size_t i = 0; i < more.inputs.size(); ++i)
      groups.push_back(next + (more.metadata.groups.empty() ? i : more.metadata.groups[i]));
  }
  data.metadata.times.clear();
  Append(more.inputs, data.inputs);
  Append(more.targets, data.targets);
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
  const auto take = [&](const auto& from, auto& to) {
    for (size_t i = 0; !from.empty() && i < rows.size(); ++i) to.push_back(from[rows[i]]);
  };
  take(data.metadata.groups, subset.metadata.groups);
  take(data.metadata.times, subset.metadata.times);
  take(data.targets.weights, subset.targets.weights);
  return subset;
}

// Systematic resampling. It walks the rows in the order of their targets, so that each class gets
// its share to within a row.
Indices ResampleByWeight(const Indices& rows, const Rows& targets) {
  double total = 0;
  for (const size_t row : rows) total += targets.weight(row);
  if (targets.weights.empty() || !(total > 0)) return rows;
  Indices order = AllRows(rows.size()), drawn;
  std::ranges::stable_sort(order, {},
                           [&](size_t i) { return std::fmin(targets[rows[i]][0], HUGE_VAL); });
  double reached = 0;
  for (const size_t i : order) {
    reached += targets.weight(rows[i]) / total * static_cast<double>(rows.size());
    while (static_cast<double>(drawn.size()) + 0.5 < reached) drawn.push_back(i);
  }
  std::ranges::sort(drawn);
  for (size_t& i : drawn) i = rows[i];
  return drawn;
}

}  // namespace farpoint
