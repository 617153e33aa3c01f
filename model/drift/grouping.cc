#include "model/drift/grouping.h"

#include <cmath>

#include "absl/time/civil_time.h"
#include "data/table/column_index.h"
#include "data/table/text.h"

namespace farpoint {
namespace {

// A week goes by its Monday.
std::string PeriodOf(absl::CivilSecond time, const std::string& period) {
  const absl::CivilDay day(time);
  if (period == "hour") return absl::FormatCivilTime(absl::CivilMinute(absl::CivilHour(time)));
  if (period == "year") return absl::FormatCivilTime(absl::CivilYear(time));
  if (period == "month") return absl::FormatCivilTime(absl::CivilMonth(time));
  return absl::FormatCivilTime(period == "day" ? day
                                               : absl::PrevWeekday(day + 1, absl::Weekday::monday));
}

}  // namespace

Grouping::Grouping(const std::string& by, const v1::Schema& schema, v1::DateOrder order)
    : column_(by) {
  if (by.empty()) return;
  for (const std::string period : {"hour", "day", "week", "month", "year"}) {
    if (!by.ends_with(":" + period)) continue;
    period_ = period;
    column_.resize(by.rfind(':'));
  }
  v1::Schema times;
  v1::Feature& time = *times.add_features();
  if (const auto found = ColumnIndex(FeatureNames(schema)).Candidates(column_); found.size() == 1) {
    const v1::Feature& feature = schema.features(static_cast<int>(found[0]));
    column_ = feature.name();
    utc_offset_seconds_ = feature.utc_offset_seconds();
    if (ColumnKindOf(feature) == ColumnKind::kTimestamp && !feature.time_of_day()) time = feature;
  }
  if (order != v1::DATE_ORDER_UNSPECIFIED) time.set_date_order(order);
  time.set_name(column_);
  time.set_may_be_missing(true);
  time.set_kind(v1::FEATURE_KIND_TIMESTAMP);
  if (!period_.empty()) time_ = FeatureParsers(times);
}

absl::StatusOr<GroupKey> Grouping::Of(size_t row, std::string_view cell) const {
  constexpr double kLatestSeconds = 1e12;  // Some 30,000 years.
  if (stretch_ > 0) {
    const size_t first = row - row % stretch_ + 1;
    return GroupKey{static_cast<double>(first), absl::StrCat("from row ", first)};
  }
  if (column_.empty()) return GroupKey();
  cell = Trim(cell);
  if (time_.empty() && !cell.empty()) {
    const ParsedNumber number = ParseNumber(cell, DecimalMark::kPoint);
    const bool numeric = number.kind == ParsedNumber::Kind::kNumber;
    return GroupKey{numeric ? number.value : HUGE_VAL, std::string(cell)};
  }
  double seconds = NAN;
  if (!cell.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(seconds, time_[0].FromText(cell, DecimalMark::kPoint));
  }
  if (!(std::abs(seconds) < kLatestSeconds)) return GroupKey{HUGE_VAL, "(missing)"};
  const auto whole = static_cast<int64_t>(std::floor(seconds)) + utc_offset_seconds_;
  return GroupKey{0, PeriodOf(absl::CivilSecond(1970) + whole, period_)};
}

}  // namespace farpoint
