#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "farpoint/status.h"

namespace farpoint {

// Finds columns by name: exactly if it can, and otherwise ignoring letter case and spacing.
class ColumnIndex {
 public:
  explicit ColumnIndex(std::vector<std::string> columns);

  // The positions of all columns that `name` could mean.
  std::vector<size_t> Candidates(const std::string& name) const;

  // The position of each of `names`. A missing column is NOT_FOUND, and an ambiguous one
  // INVALID_ARGUMENT. Messages begin with `owner`, as in "the request has no column ...".
  absl::StatusOr<std::vector<size_t>> Find(const std::vector<std::string>& names,
                                           const std::string& owner) const;

 private:
  std::vector<std::string> columns_;
  absl::flat_hash_map<std::string, std::vector<size_t>> exact_, loose_;
};

}  // namespace farpoint
