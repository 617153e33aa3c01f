#pragma once

#include <cmath>
#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "data/table/cell.h"
#include "data/table/codes.h"
#include "data/table/feature_parser.h"

namespace farpoint {

// The cells of one column of a training table, before its type is known. Each is a gap, a number or
// a word, which is any other text. A number takes 8 to 10 bytes, and each different word is kept
// once.
class RawColumn {
 public:
  struct Word {
    std::string text;
    size_t first_row;
    size_t count = 0;
    double amount = NAN;  // If it is a number with a currency or percent sign.
  };

  // `gaps` must outlive it.
  RawColumn(std::string name, const Gaps& gaps) : name_(std::move(name)), gaps_(&gaps) {}

  bool IsGap(const Cell& cell, DecimalMark mark) const;
  void Add(const Cell& cell, DecimalMark mark);
  // Makes a number of every word that is an amount, and a gap of the others.
  void ResolveWords();
  // Makes a word of the gaps that were spelt NA.
  void KeepNa();

  const std::string& name() const { return name_; }
  const Gaps& gaps() const { return *gaps_; }
  size_t size() const { return values_.size(); }
  size_t number_cells() const { return number_cells_; }
  size_t word_cells() const { return word_cells_; }
  size_t na_cells() const { return na_rows_.size(); }
  size_t long_codes() const { return spellings_.size(); }

  // Past kMaxCategories of them, only timestamps, amounts and lists are told apart.
  const std::deque<Word>& words() const { return words_; }
  bool is_word(size_t row) const { return is_word_[row]; }
  bool is_number(size_t row) const { return !is_word_[row] && !std::isnan(values_[row]); }
  // For each row a number, kMissing, or an index into words().
  const std::vector<double>& values() const { return values_; }
  std::vector<double> TakeValues() { return std::move(values_); }

  Padding padding(size_t row) const { return row < paddings_.size() ? paddings_[row] : Padding{}; }
  // A number with the digits that it was written with, as in 0042 or 3.10.
  std::string Code(size_t row) const;

  // How many different numbers there are, counting no further than `limit`.
  size_t DistinctNumbers(size_t limit) const;

 private:
  void AddNumber(double number, std::string_view text);
  void AddWord(std::string_view text, DecimalMark mark = DecimalMark::kPoint);

  std::string name_;
  const Gaps* gaps_;
  std::vector<double> values_;
  std::vector<bool> is_word_;
  std::vector<Padding> paddings_;                          // Up to the last row that has any.
  std::vector<std::pair<size_t, std::string>> spellings_;  // By row: codes that no padding spells.
  std::vector<size_t> na_rows_;
  std::deque<Word> words_;
  absl::flat_hash_map<std::string, size_t> word_indices_;
  size_t number_cells_ = 0, word_cells_ = 0;
  bool words_are_values_ = false;
};

}  // namespace farpoint
