#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "data/table/cell.h"
#include "data/table/column_options.h"
#include "data/table/table_report.h"

namespace farpoint {

// Bottom-k sampling of a stream of any length: each row gets a random key, and the k lowest keys
// stay. The rows of a group, or of a run of a series, share one key and so stay or go together.
class RowSample {
 public:
  struct Row {
    RowOrigins::Row origin;
    DecimalMark mark;
    std::vector<char> text;  // That the cells point into.
    std::vector<Cell> cells;
  };

  explicit RowSample(const Sampling& options) : options_(options) {}

  // `group` and `target` are those cells' text, or empty if the table has none.
  void Offer(std::span<const Cell> cells, const RowOrigins::Row& origin, DecimalMark mark,
             std::string_view group, std::string_view target);

  // The values that the target took; none if they were too many to be classes.
  std::vector<std::string> targets() const;
  size_t offered() const { return offered_; }

  // The rows in their order. With `classes`, a rare one has its true share, and at least one row.
  std::vector<Row> Take(bool classes);

 private:
  struct Entry {
    uint64_t key, target;  // The second is a hash.
    Row row;
    auto rank() const { return std::tuple(key, row.origin.number); }
  };
  using Heap = std::vector<Entry>;  // With the highest key on top.
  struct Class {
    size_t count = 0;
    Heap rows;
  };

  Sampling options_;
  size_t offered_ = 0;
  Heap rows_, groups_;
  absl::flat_hash_map<std::string, Class> classes_;
  bool many_targets_ = false;
};

}  // namespace farpoint
