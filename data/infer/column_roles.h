#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "data/table/column_options.h"
#include "farpoint/status.h"

namespace farpoint {

// The part that each column of a table plays in training, by its position.
struct ColumnRoles {
  std::vector<size_t> targets, features, group;
  std::vector<bool> categorical, allow_missing;
  std::vector<std::string> why_unused;  // Empty for a column that is used.
};

// Finds the columns that `options` names among `names`, those of `table`.
absl::StatusOr<ColumnRoles> AssignRoles(const std::string& table,
                                        const std::vector<std::string>& names,
                                        const ColumnOptions& options);

}  // namespace farpoint
