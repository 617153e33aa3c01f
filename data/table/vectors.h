// A vector is the features v_0, v_1 and so on. A table may hold it as one column v of lists.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/status.h"

namespace farpoint {

// The numbers of "[0.1, 2, 3]", "{1,2,3}", "(1, 2)" or NumPy's "[1. 2.]", with NaN for a gap.
std::optional<std::vector<double>> ParseList(std::string_view text);

// "v" for v_12, or for JSON's v.12. Empty for any other name.
std::string VectorName(std::string_view item);

struct VectorFeature {
  // The numbers of a cell, with NaN for each if `is_gap`, or else the row's error.
  absl::StatusOr<std::vector<double>> Read(std::string_view text, bool is_gap) const;
  absl::Status CheckLength(size_t length) const;

  std::string name;
  size_t first;                    // The index of the feature v_0. The others follow it.
  std::vector<std::string> items;  // Their names.
};

std::vector<VectorFeature> VectorsAmong(const std::vector<std::string>& features);

struct ListColumn {
  size_t column;
  VectorFeature vector;
};

// Finds the vectors that `columns` hold as lists, and appends the names of their items.
std::vector<ListColumn> AddItemsOfLists(const std::vector<VectorFeature>& vectors,
                                        std::vector<std::string>& columns);

}  // namespace farpoint
