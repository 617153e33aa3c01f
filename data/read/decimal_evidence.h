#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "data/read/table_source.h"

namespace farpoint {

// Settles one decimal mark for a text table, from the numbers that read only one way. The first
// rows decide, and a later number never changes what an earlier one meant.
class DecimalEvidence {
 public:
  // `separator` is the table's, or 0 for JSON.
  DecimalEvidence(char separator, const SourceOptions& options)
      : separator_(separator), given_(options.decimal), usual_(options.usual_decimal) {}

  // Takes in one of the first rows.
  void Weigh(const Record& record);
  void ReadAsNumbers(size_t column);
  // Takes in a row that is about to be used. Gives the column of a number that has the other mark.
  std::optional<size_t> FindContrary(const Record& record);

  bool shown() const { return numeric_marks_ != kNone; }
  DecimalMark mark() const;
  std::optional<DecimalMark> notable_mark() const;

 private:
  enum Marks { kNone = 0, kPoint = 1, kComma = 2 };
  struct Column {
    int marks = kNone;
    bool numeric = false;
  };

  // The mark that `text` shows, supposing that it is a number that reads only one way.
  static Marks Suggested(std::string_view text);

  char separator_;
  std::optional<DecimalMark> given_, usual_;
  std::vector<Column> columns_;
  int all_marks_ = kNone, numeric_marks_ = kNone;
  int presumed_ = kNone;  // The mark by which a doubtful number was read before any was shown.
};

}  // namespace farpoint
