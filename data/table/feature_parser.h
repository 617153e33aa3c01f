// From a user's values, in a file or a request, to the values of Rows.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "data/table/cell.h"
#include "data/table/column_index.h"
#include "data/table/column_kind.h"
#include "data/table/text.h"
#include "farpoint/status.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

// The spellings of a gap: the built-in ones that a schema leaves in force, and its own.
class Gaps {
 public:
  explicit Gaps(const v1::Schema& schema);

  // Among words, the built-in spellings are few and exact: "None" and "Na" may be categories.
  bool AmongWords(std::string_view text) const;
  bool AmongNumbers(std::string_view text) const;
  // Those, and pandas' NaT and MySQL's date of zeros.
  bool AmongTimes(std::string_view text) const;
  // NaN, or a code such as -999.
  bool Has(double number) const;

 private:
  std::vector<std::string> texts_, not_na_;
  std::vector<double> numbers_;
};

// Reads the values of one feature. It is immutable, and keeps no reference to the schema.
class FeatureParser {
 public:
  FeatureParser(const v1::Feature& feature, const v1::Schema& schema);

  // Each gives a finite number, a category's index, kUnseen or kMissing, or else the row's error:
  // a word for a number, infinity, or a forbidden gap. Categories match exactly if they can, and
  // otherwise by value (3, "3" and "3.0") or in another letter case. True and false are 1 and 0.
  // NaN is a gap. A timestamp gives Unix seconds. With `local_offsets`, they are moved by the
  // difference of the cell's offset from the usual one, so that adding the usual one gives the
  // cell's own clock.
  absl::StatusOr<double> FromText(std::string_view text,
                                  DecimalMark mark = DecimalMark::kLikelyPoint) const;
  absl::StatusOr<double> FromNumber(double number) const;
  absl::StatusOr<double> FromCell(const Cell& cell, DecimalMark mark) const {
    return cell.is_text() ? FromText(cell.text, mark) : FromNumber(cell.number);
  }

  // Its errors then advise no option that only a reader of files has.
  void ReadsRequests() { reads_files_ = false; }

 private:
  absl::StatusOr<double> Gap() const;
  absl::StatusOr<double> FromTime(std::string_view text, DecimalMark mark) const;
  absl::StatusOr<double> FromAmount(std::string_view text, DecimalMark mark) const;
  absl::StatusOr<double> FromCategory(std::string_view text, DecimalMark mark) const;
  absl::StatusOr<double> FromCode(std::string_view text, double number) const;
  double FindLoosely(const std::string& key) const;

  std::string name_;
  ColumnKind kind_;
  v1::DateOrder date_order_;
  int usual_offset_, first_year_;
  std::string unit_;
  std::optional<DecimalMark> usual_decimal_;
  bool local_clock_, zero_offset_is_local_;
  bool time_of_day_, may_be_missing_, exact_codes_;
  bool exact_words_;  // A guard forgives no new spelling, since the model behind it may not.
  bool reads_files_ = true;
  Gaps gaps_;
  // Category indices. In `loose_`, kUnseen stands for a key that several categories share.
  absl::flat_hash_map<std::string, double> exact_, loose_;
  std::vector<bool> padded_;  // For each category, whether it is a code like 042.
};

// One parser for each feature, or for each target. A target may always be missing.
std::vector<FeatureParser> FeatureParsers(const v1::Schema& schema);
std::vector<FeatureParser> TargetParsers(const v1::Schema& schema);

// What all spellings of a category share: its value, or its text without letter case, extra spaces
// or a full stop.
std::string LooseCategory(std::string_view text, DecimalMark mark = DecimalMark::kLikelyPoint);

// Whether `text`, which was read as `value`, is a category in a spelling that training never had.
bool IsRespelt(const v1::Feature& feature, double value, std::string_view text);

// Why `text` cannot be a value of the numeric column `name`.
absl::Status NotANumber(const std::string& name, std::string_view text, ParsedNumber parsed);
// As in "say which with --decimal point or --decimal comma".
std::string AskForDecimalMark();

std::vector<std::string> FeatureNames(const v1::Schema& schema);

// `schema` with gaps allowed in every feature.
v1::Schema AllowingMissing(v1::Schema schema);

}  // namespace farpoint
