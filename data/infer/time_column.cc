#include "data/infer/time_column.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "base/option_name.h"
#include "data/infer/column_signs.h"
#include "data/table/timestamp.h"
#include "farpoint/rows.h"

namespace farpoint {
namespace {

using Word = RawColumn::Word;

// What a column's words show, taken as timestamps.
struct TimeEvidence {
  explicit TimeEvidence(const RawColumn& column) {
    for (const Word& word : column.words()) {
      const std::optional<Timestamp> time = ParseTimestamp(word.text);
      if (!time) {
        has_stray |= !column.gaps().AmongTimes(word.text);
        continue;
      }
      ++times;
      dates += time->has_date;
      offsets[time->utc_offset] += word.count;
      evidence.Add(*time);
      if (!time->has_century) without_century.push_back(&word);
      if (!doubtful && !time->Seconds({})) doubtful = &word;
      if (!contrary && !evidence.consistent()) contrary = &word;
    }
  }

  size_t times = 0, dates = 0;  // Different words.
  bool has_stray = false;
  const Word* doubtful = nullptr;  // The first that reads in two ways.
  const Word* contrary = nullptr;  // The first that suits no order of those above it.
  std::vector<const Word*> without_century;
  DateOrderEvidence evidence;
  std::map<int, size_t> offsets;  // The cells that have each.
};

// The first of the hundred years that a column's years of two digits lie in. They form a run, which
// begins after the widest gap between them. Births end by this year. Any other run is put as late
// as it can be with its middle at most 15 years ahead, which leaves room for dates that fall due.
int FirstYear(const RawColumn& column, const std::vector<const Word*>& dates, v1::DateOrder order) {
  const int now = YearOf(static_cast<double>(absl::ToUnixSeconds(absl::Now())));
  if (IsNamedAsBirthDate(column.name())) return now - 99;
  std::set<int> years;
  for (const Word* word : dates) {
    const Timestamp time = ParseTimestamp(word->text).value_or(Timestamp{});
    if (const auto seconds = time.Seconds(order))
      years.insert(YearOf(*seconds + time.utc_offset) % 100);
  }
  if (years.empty()) return 0;
  int start = 0, widest = 0, previous = *years.rbegin() - 100;
  for (const int year : years) {
    if (year - previous > widest) start = year;
    widest = std::max(widest, year - std::exchange(previous, year));
  }
  const int middle = start + (100 - widest) / 2, latest = now + 15;
  return latest - (latest - middle) % 100 - 49;
}

// Reads each cell just as prediction will.
absl::StatusOr<std::vector<double>> Seconds(const RawColumn& column, const v1::Feature& feature,
                                            const RowOrigins& origins) {
  const FeatureParser parser(feature, {});
  std::vector<double> of_word;
  of_word.reserve(column.words().size());
  for (const Word& word : column.words()) {
    const absl::StatusOr<double> time =
        column.gaps().AmongTimes(word.text) ? kMissing : parser.FromText(word.text);
    if (!time.ok()) {
      return Invalid(origins.Place(word.first_row), ": ", time.status().message(),
                     ParseTimestamp(word.text)
                         ? ""
                         : absl::StrCat("; correct it, or use ", OptionName("na_values"),
                                        " if it marks a gap, or ", OptionName("categorical"),
                                        " if the column holds categories"));
    }
    of_word.push_back(*time);
  }
  std::vector<double> seconds = column.values();
  for (size_t row = 0; row < column.size(); ++row) {
    if (column.is_word(row)) seconds[row] = of_word[static_cast<size_t>(seconds[row])];
    if (!column.is_number(row)) continue;
    const absl::StatusOr<double> time = parser.FromNumber(seconds[row]);
    if (!time.ok()) return At(origins.Place(row), time.status());
    seconds[row] = *time;
  }
  return seconds;
}

}  // namespace

absl::StatusOr<std::optional<TypedColumn>> InferTimestamps(const RawColumn& column,
                                                           const InferenceContext& context) {
  const TimeEvidence found(column);
  const bool many = HasManyWords(column);
  if (found.times == 0 || column.number_cells() > column.word_cells() ||
      (!many && (found.has_stray || found.dates == 0 || column.number_cells() > 0)) ||
      (found.has_stray && 4 * found.times < 3 * column.words().size())) {
    return std::nullopt;
  }
  v1::DateOrder order = context.options.date_order;
  if (!order) order = found.evidence.order();
  if (!order && found.contrary && many) {
    return Invalid(context.origins.Place(found.contrary->first_row), ": column ",
                   Quote(column.name()), " holds ", Quote(found.contrary->text),
                   ", whose day and month are not in the order of the dates above it");
  }
  if (const Word* unclear = found.contrary ? found.contrary : found.doubtful;
      !order && unclear && !many) {
    context.notes.push_back(absl::StrCat(
        "read ", Quote(column.name()), " as categories, since dates such as ", Quote(unclear->text),
        " do not show one order; give it with ", OptionName("date_order")));
    return std::nullopt;
  }

  TypedColumn typed;
  v1::Feature& feature = typed.feature;
  feature.set_name(column.name());
  feature.set_kind(v1::FEATURE_KIND_TIMESTAMP);
  feature.set_date_order(order);
  feature.set_time_of_day(2 * found.dates < found.times);
  feature.set_utc_offset_seconds(
      std::ranges::max_element(found.offsets, {}, [](auto& one) { return one.second; })->first);
  if (found.offsets.size() > 1 || feature.utc_offset_seconds() != 0) {
    for (const auto& [offset, cells] : found.offsets) feature.add_local_offsets(offset);
  }
  if (2 * found.without_century.size() > found.times) {
    feature.set_first_year(FirstYear(column, found.without_century, order));
  }
  FARPOINT_ASSIGN_OR_RETURN(typed.values, Seconds(column, feature, context.origins));
  return AsTimestamps(std::move(typed));
}

TypedColumn AsTimestamps(TypedColumn column) {
  std::vector<double> times = column.values;
  std::erase_if(times, [](double seconds) { return std::isnan(seconds); });
  std::ranges::sort(times);
  if (times.empty()) return column;
  // A later file may have lost its centuries in a spreadsheet.
  if (column.feature.first_year() == 0 && !column.feature.time_of_day()) {
    column.feature.set_first_year(YearOf(times[times.size() / 2]) - 49);
  }
  const v1::DateOrder order = column.feature.date_order();
  column.feature.set_kind(v1::FEATURE_KIND_TIMESTAMP);
  column.detail = column.feature.time_of_day()
                      ? "times of day"
                      : absl::StrCat(FormatDate(times.front()), " to ", FormatDate(times.back()),
                                     order ? ", " + DateOrderName(order) : "");
  return column;
}

}  // namespace farpoint
