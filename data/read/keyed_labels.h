#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "data/read/table_reader.h"

namespace farpoint {

// Targets that came in a table of their own, by the key of their rows. Only they are held in
// memory.
class KeyedLabels {
 public:
  // Fails if a key has two different labels. A row without a label is passed over.
  static absl::StatusOr<KeyedLabels> Read(const LabelSource& labels, const SourceOptions& options);

  // Appends the targets of the row with this key. False if it has none.
  bool Append(const Cell& key, std::vector<Cell>& cells);

  // Fails if no row has found a label.
  absl::Status CheckMatched(const std::string& table) const;
  // How many rows were joined, and how many on each side were not.
  std::string Note() const;

 private:
  struct Entry {
    std::vector<std::string> targets;
    size_t line;
    bool matched = false;
  };

  std::string name_, key_column_;
  absl::flat_hash_map<std::string, Entry> entries_;
  size_t rows_matched_ = 0, rows_unmatched_ = 0, keys_matched_ = 0, without_key_ = 0;
  std::string first_label_key_, first_row_key_;  // Examples, for a join that finds nothing.
};

}  // namespace farpoint
