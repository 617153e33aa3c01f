#include "data/infer/column_signs.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <numeric>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "data/table/timestamp.h"
#include "farpoint/predictions.h"

namespace farpoint {
namespace {

using Word = RawColumn::Word;

constexpr const char* kDigits = "0123456789";

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

// The words of a name in lower case: "PassengerId" and "passenger_id" give "passenger" and "id".
std::vector<std::string> WordsOf(const std::string& name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && absl::ascii_islower(name[i - 1]) && absl::ascii_isupper(name[i])) spaced += ' ';
    spaced += absl::ascii_tolower(name[i]);
  }
  return absl::StrSplit(spaced, absl::ByAnyChar(" _-.()[]"), absl::SkipEmpty());
}

// What stands around the number of "12 bar", "12%" or "$12". "A12", "#12", "12-A",
// "12.jpg" and "12 Main Street" have no unit.
std::optional<std::string> UnitOf(const std::string& text) {
  const size_t begin = text.find_first_of(kDigits), end = text.find_last_of(kDigits) + 1;
  if (begin == std::string::npos || text[0] == '#' ||
      std::any_of(text.begin(), text.begin() + begin, absl::ascii_isalpha) ||
      ParseNumber(text.substr(begin, end - begin), DecimalMark::kPoint).kind !=
          ParsedNumber::Kind::kNumber) {
    return std::nullopt;
  }
  const std::string_view after = std::string_view{text}.substr(end), bare = Trim(after);
  if ((after.size() > 1 && IsAmong(after.substr(0, 1), {"-", "_", ".", "@"})) ||
      (bare.size() > 6 && bare.find(' ') != std::string_view::npos)) {
    return std::nullopt;
  }
  return Respace(text.substr(0, begin).append(after), " +-().", "");
}

bool HasFewUnits(const RawColumn& column) {
  constexpr size_t kMostUnits = 4;
  std::set<std::string> units;
  size_t quantities = 0;
  for (const Word& word : column.words()) {
    if (const std::optional<std::string> unit = UnitOf(word.text)) {
      units.insert(*unit);
      ++quantities;
    }
    if (units.size() > kMostUnits) return false;
  }
  return 2 * quantities > column.words().size();
}

bool NameHas(const std::string& name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(WordsOf(name),
                             [&](const std::string& word) { return IsAmong(word, words); });
}

// As with the postcode 01234. Months, hours, bearings, times such as 0830 and the amounts of a file
// with fixed widths have leading zeros too, so short or ever-changing codes need a name that says
// so.
bool HasCodesWithZeros(const RawColumn& column) {
  size_t width = 0;  // Of the longest that has a leading zero.
  bool clock = true;
  for (size_t row = 0; row < column.size(); ++row) {
    if (!column.is_number(row)) continue;
    const double value = column.values()[row];
    if (value < 0 || value != std::trunc(value)) return false;
    clock &= value <= 2400 && std::fmod(value, 100) < 60;
    if (column.padding(row).leading > 0) width = std::max(width, column.Code(row).size());
  }
  if (width == 0) return false;
  if (NameHas(column.name(), {"code", "zip", "zipcode", "postcode", "postal", "plz", "fips"}))
    return true;
  return width >= (clock ? 5 : 4) && !NameHas(column.name(), {"time", "date"}) &&
         2 * column.DistinctNumbers(column.number_cells()) <= column.number_cells();
}

}  // namespace

bool IsPlaceCode(std::string_view word) {
  if (word.size() == 2) return std::ranges::all_of(word, absl::ascii_isupper);
  return word.size() <= 7 &&
         IsAmong(FoldCase(word), {"emea", "apac", "apj", "latam", "amer", "anz", "mea", "mena",
                                  "row", "europe", "asia", "africa", "oceania", "other"});
}

bool IsNamedAsBirthDate(const std::string& name) {
  return NameHas(name, {"birth", "birthdate", "birthday", "born", "dob"});
}

bool HasManyWords(const RawColumn& column) {
  const size_t words = column.words().size();
  return words >= kManyValues || (words > 5 && words == column.word_cells());
}

bool HasStrayWords(const RawColumn& column) {
  const size_t words = column.words().size();
  size_t doubtful_cells = 0, codes = 0;
  for (const Word& word : column.words()) {
    if (ParseNumber(word.text, DecimalMark::kUnknown).kind == ParsedNumber::Kind::kAmbiguous) {
      doubtful_cells += word.count;
    }
    codes += word.text.find_first_of(kDigits) != std::string::npos &&
             std::ranges::any_of(word.text, absl::ascii_isalpha);
  }
  // Of the different values, at least ten and one in twenty.
  if (codes >= 10 && 2 * codes > words && column.DistinctNumbers(20 * codes) < 20 * codes &&
      !HasFewUnits(column)) {
    return false;
  }
  return column.number_cells() + 2 * doubtful_cells >= column.word_cells() ||
         column.DistinctNumbers(words + 1) > words;
}

bool HoldsQuantities(const RawColumn& column) {
  return HasManyWords(column) && HasFewUnits(column);
}

bool SeldomRepeats(std::span<const size_t> counts) {
  const size_t cells = std::accumulate(counts.begin(), counts.end(), size_t{0});
  const size_t lone = std::ranges::count(counts, 1);
  return counts.size() >= kManyValues ? 10 * lone > 9 * cells : cells > 5 && lone == cells;
}

bool HoldsFreeText(const RawColumn& column) {
  const size_t texts = column.words().size();
  size_t spaces = 0;
  for (const Word& word : column.words()) spaces += std::ranges::count(word.text, ' ');
  return texts >= kManyValues && 2 * texts > column.word_cells() && spaces >= 4 * texts;
}

bool HoldsCodes(const RawColumn& column) {
  if (10 * column.long_codes() > 9 * column.number_cells()) return true;
  absl::flat_hash_map<double, int> zeros;
  for (size_t row = 0; row < column.size(); ++row) {
    const int leading = column.padding(row).leading;
    if (leading > 0 && zeros.try_emplace(column.values()[row], leading).first->second != leading) {
      return true;
    }
  }
  return HasCodesWithZeros(column);
}

bool HoldsNumericTimes(const RawColumn& column) {
  const std::string& name = column.name();
  const std::vector<std::string> words = WordsOf(name);
  if (!words.empty() && words.back() == "id") return false;
  const bool rate = NameHas(name, {"per", "to"});  // As in revenue_per_day or sales_to_date.
  const bool named =
      (!rate && NameHas(name, {"date", "datetime", "time", "timestamp", "day", "ts", "epoch",
                               "unix", "unixtime", "when", "created", "updated"})) ||
      (!words.empty() && words.back() == "at");
  // From 2001 to 2039 or, if the name speaks of time, from 1990 to 2100.
  const double earliest = named ? 6.3e8 : 1e9, latest = named ? 4.1e9 : 2.2e9;
  bool digits = true, unix_times = true,
       serial = NameHas(name, {"date", "datetime", "birthdate", "dob"}) && !rate;
  bool scheduled = true;  // All on the quarter hour.
  double least = HUGE_VAL, most = -HUGE_VAL;
  for (size_t row = 0; row < column.size() && (digits || unix_times || serial); ++row) {
    if (!column.is_number(row)) continue;
    const double number = column.values()[row], seconds = UnixSeconds(number);
    digits &= DateOfDigits(number).has_value();
    serial &= IsSerialDate(number);
    unix_times &= !IsSerialDate(number) && seconds >= earliest && seconds <= latest &&
                  (named || number >= most);
    scheduled &= std::fmod(seconds, 900) == 0;
    least = std::min(least, number);
    most = std::max(most, number);
  }
  if (serial || named || (!digits && !unix_times)) return digits || unix_times || serial;
  // Serial numbers that count up from 1000000001 or 20240101 are no times. Nor are sorted amounts:
  // those that differ by a tenth would be five years apart.
  constexpr double kLongestLog = 3 * 365 * 86400.0;
  return column.DistinctNumbers(kManyValues) == kManyValues &&
         most - least >= (digits ? 100 : 2.0 * column.number_cells()) &&
         (digits || scheduled || UnixSeconds(most) - UnixSeconds(least) <= kLongestLog);
}

bool NamedLikeAnId(const std::string& name) {
  const std::vector<std::string> words = WordsOf(name);
  const std::string last = words.empty() ? "" : words.back();
  return IsAmong(last, {"id", "uid", "pid", "rowid", "rownames", "idx"}) ||
         (words.size() == 1 && IsAmong(last, {"index", "row"})) ||
         (words.size() > 1 && words[0] == "id");
}

Numbering NumberingOf(const std::string& name, std::span<const double> values) {
  const std::vector<std::string> words = WordsOf(name);
  const std::string last = words.empty() ? "" : words.back();
  const bool named_id = NamedLikeAnId(name);
  absl::flat_hash_set<double> distinct;
  size_t cells = 0;
  double least = HUGE_VAL, most = -HUGE_VAL;
  bool rising = true;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    // Most columns are ruled out within a few rows.
    if (value != std::trunc(value) || (!distinct.insert(value).second && !named_id)) {
      return Numbering::kNone;
    }
    ++cells;
    rising &= value > most;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  if (cells < kManyValues) return Numbering::kNone;
  if (named_id) return 10 * distinct.size() > 9 * cells ? Numbering::kId : Numbering::kRepeatedId;
  if (most - least < 2.0 * cells || IsAmong(last, {"no", "nr", "num", "number", "key", "serial"})) {
    return Numbering::kCounter;
  }
  return rising ? Numbering::kRising : Numbering::kNone;
}

bool Follows(std::span<const double> target, std::span<const double> counter) {
  std::vector<std::pair<double, double>> rows;
  double sum = 0;
  for (size_t i = 0; i < target.size(); ++i) {
    if (std::isnan(target[i]) || std::isnan(counter[i])) continue;
    rows.emplace_back(counter[i], target[i]);
    sum += target[i];
  }
  std::ranges::sort(rows);
  const double n = rows.size(), mean = sum / n;
  double squares = 0, trend = 0, lagged = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const double y = rows[i].second - mean;
    squares += y * y;
    trend += y * (i - (n - 1) / 2);
    if (i > 0) lagged += y * (rows[i - 1].second - mean);
  }
  // The correlations with the rank and with the row before. By chance, each is N(0, 1 / n).
  const double with_rank = trend / std::sqrt(squares * n * (n * n - 1) / 12);
  return std::max(std::abs(with_rank), std::abs(lagged / squares)) * std::sqrt(n) > 3;
}

std::vector<bool> PredictionColumns(const std::vector<std::string>& names) {
  const std::set<std::string> all(names.begin(), names.end());
  std::vector<bool> written(names.size());
  if (!all.contains("ood_score") || !all.contains("ood_p_value")) return written;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string& name = names[i];
    const auto is_column_of = [&](const Output& output) {
      if (output.per == Output::kDetail) {
        return IsAmong(name.substr(0, name.find('_') + 1), {"logit_", "latent_", "relevance_"});
      }
      const bool alone = output.per == Output::kRow || output.per == Output::kDecidedRow ||
                         output.per == Output::kReviewedRow;
      if (alone || !name.starts_with(output.name)) return name == output.name;
      const std::string tail = name.substr(output.name.size());
      // "mean_age" is an output only of a model that predicts "age".
      return output.per == Output::kTarget && output.task == v1::TASK_REGRESSION
                 ? all.contains("variance_noise" + tail)
                 : tail.starts_with('_') || (tail.empty() && output.per != Output::kClass &&
                                             output.per != Output::kQuantile);
    };
    written[i] =
        IsAmong(name, {"alarm", "window_score"}) || std::ranges::any_of(kOutputs, is_column_of);
  }
  return written;
}

}  // namespace farpoint
