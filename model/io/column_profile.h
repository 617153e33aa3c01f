#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "model/io/table_reader.h"
#include "model/table/feature_parser.h"

namespace farpoint {

// One column of a training table as it is read, before it is known to hold numbers or categories.
class ColumnProfile {
 public:
  // `table` and `gaps` must outlive it. A `categorical` column takes numbers as codes.
  ColumnProfile(const TableReader& table, size_t column, const Gaps& gaps, bool categorical,
                bool is_target)
      : table_(table),
        column_(column),
        gaps_(gaps),
        categorical_(categorical),
        is_target_(is_target) {}

  const std::string& name() const { return table_.columns()[column_]; }
  bool IsGap(const Record& record) const;
  absl::Status Add(const Record& record);

  // Whether its words so far look like identifiers, timestamps or numbers with units.
  bool LooksUnfit() const;

  // After the last row: decides what the column holds, and makes its values those of Rows.
  absl::Status Settle(std::vector<std::string>& notes);
  // Makes categories of a settled numeric column.
  absl::Status Categorize();

  std::vector<double>& values() { return values_; }
  const std::vector<std::string>& categories() const { return categories_; }
  size_t gaps() const;
  // How many different numbers there are, counting no further than `limit`.
  size_t DistinctNumbers(size_t limit) const;

 private:
  struct Word {
    std::string text;
    size_t line;  // Where it first stood.
    size_t count = 0;
    bool gap_among_numbers;
  };

  absl::StatusOr<size_t> Intern(std::string_view text, size_t line);
  size_t WordCells() const;
  bool MostlyNumbers() const;
  absl::Status CheckWordsAreCategories() const;
  absl::Status CheckKindOfWords() const;
  const char* FlagToInsist() const {
    return is_target_ ? "--task classification" : "--categorical";
  }
  absl::Status TooManyValues() const;
  absl::Status Unfit(const std::string& what) const;
  void MergeSpellings(std::vector<std::string>& notes);
  void NoteIfCounter(std::vector<std::string>& notes) const;

  const TableReader& table_;
  size_t column_;
  const Gaps& gaps_;
  bool categorical_, is_target_;

  std::vector<double> values_;  // A number, kMissing, or an index into words_.
  std::vector<bool> is_word_;
  std::vector<Word> words_;
  absl::flat_hash_map<std::string, size_t> word_indices_;
  size_t numbers_ = 0;
  std::vector<std::string> categories_;
};

// The order of categories and classes: numbers by value, then words by their bytes.
bool CategoryBefore(const std::string& a, const std::string& b);

}  // namespace farpoint
