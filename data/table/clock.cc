#include "data/table/clock.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "data/table/gap.h"

namespace farpoint {

std::string NameOfMonth(int month) {
  return absl::FormatTime("%B", absl::FromCivil(absl::CivilMonth(2000, month), absl::UTCTimeZone()),
                          absl::UTCTimeZone());
}

int MonthNamed(std::string_view name) {
  for (int month = 1; name.size() >= 3 && month <= 12; ++month) {
    if (absl::StartsWithIgnoreCase(NameOfMonth(month), std::string(name))) return month;
  }
  return 0;
}

Clock::Clock(const v1::Schema& schema) : schema_(schema) {
  if (!schema.clock().has_month()) return;
  const auto& names = schema.features(schema.clock().month()).categories();
  months_.resize(names.size());
  std::ranges::transform(names, months_.begin(), MonthNamed);
}

double Clock::Time(std::span<const double> row) const {
  const v1::Clock& clock = schema_.clock();
  if (clock.has_time())
    return IsGap(schema_.features(clock.time()), row[clock.time()]) ? kMissing : row[clock.time()];
  if (!clock.has_month()) return kMissing;
  const double year = row[clock.year()], day = clock.has_day() ? row[clock.day()] : 1;
  double month = row[clock.month()];
  if (!months_.empty())
    month = month >= 0 && month < months_.size() ? months_[static_cast<size_t>(month)] : 0;
  if (!(std::abs(year) < 1e4 && month >= 1 && month <= 12 && day >= 1 && day <= 31))
    return kMissing;
  const absl::CivilSecond date(std::lround(year), std::lround(month), std::lround(day));
  return static_cast<double>(date - absl::CivilSecond());
}

std::vector<double> Clock::Times(const Rows& rows) const {
  std::vector<double> times(rows.size());
  for (size_t i = 0; i < times.size(); ++i)
    times[i] = exists() ? Time(rows[i]) : static_cast<double>(i);
  const auto first = std::ranges::find_if(times, [](double time) { return std::isfinite(time); });
  double last = first == times.end() ? 0 : *first;
  for (double& time : times) last = time = std::isfinite(time) ? time : last;
  return times;
}

}  // namespace farpoint
