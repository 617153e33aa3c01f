#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "data/table/column_options.h"
#include "farpoint/status.h"

namespace farpoint {

// The part that each column of a table plays in training, by its position.
struct ColumnRoles {
  struct Unused {
    std::string reason;  // Empty for a column that is used.
    bool asked = false;  // The user left it out.
  };

  std::vector<size_t> targets, features;
  std::vector<size_t> group, weight, exposure;  // One each, or none. The exposure is a feature too.
  std::vector<size_t> keys;  // Identifiers that the user left out. They may still show groups.
  std::vector<bool> categorical, allow_missing;
  std::vector<Unused> why_unused;
};

// Ends the reason why a column was left out unasked.
std::string HowToKeep();

// Finds the columns that `options` names among `names`, those of `table`.
absl::StatusOr<ColumnRoles> AssignRoles(const std::string& table,
                                        const std::vector<std::string>& names,
                                        const ColumnOptions& options);

}  // namespace farpoint
