// Which rows may be held out from which.
#pragma once

#include <cstdint>
#include <vector>

#include "data/table/subset.h"
#include "farpoint/rows.h"

namespace farpoint {

// Rows are independent, or in groups, or in time order, where neighbours are alike. Whatever holds
// rows out asks this class, so that no row is ever judged by one that would give it away.
class Folds {
 public:
  // `data` must outlive it.
  explicit Folds(const Dataset& data) : data_(data) {}

  bool in_time_order() const { return data_.schema.in_time_order(); }
  bool grouped() const { return !data_.metadata.groups.empty(); }

  // The row's group, or else the row itself.
  size_t Unit(size_t row) const { return grouped() ? data_.metadata.groups[row] : row; }

  // Rows of one block may not predict each other. A block is a unit; or, of a series without
  // groups, one of `stretches` equal stretches of the ascending rows `among`.
  size_t Block(size_t row, const Indices& among, size_t stretches) const;

  // Which of `count` folds the row is in, from 0. A block is never split.
  size_t Fold(size_t row, const Indices& among, size_t count) const;

  // The rows that must stay on one side of any split, in order of their first row: each group, or
  // else the copies of a row that chance cannot account for.
  std::vector<Indices> Inseparable() const;

  // The `rows`, dealt into `count` folds of about equal size, each in ascending order. Inseparable
  // rows stay together, and each fold gets its share of every class. There are fewer folds if there
  // are too few such sets.
  std::vector<Indices> Stratified(const Indices& rows, size_t count, uint64_t seed) const;

 private:
  const Dataset& data_;
};

// `rows` as `count` runs of nearly equal length.
std::vector<Indices> Stretches(const Indices& rows, size_t count);

}  // namespace farpoint
