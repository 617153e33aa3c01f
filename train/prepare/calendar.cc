#include "train/prepare/calendar.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "data/table/clock.h"

namespace farpoint {
namespace {

// Whether it holds only whole numbers from `least` to `most`.
bool CountsWithin(const Dataset& data, int j, double least, double most) {
  const v1::Feature& feature = data.schema.features(j);
  if (!feature.categories().empty() || feature.kind() == v1::FEATURE_KIND_TIMESTAMP) return false;
  for (size_t i = 0; i < data.inputs.size(); ++i) {
    const double x = data.inputs[i][j];
    if (!(x >= least && x <= most && x == std::round(x))) return false;
  }
  return true;
}

bool HoldsYears(const Dataset& data, int j) { return CountsWithin(data, j, 1900, 2200); }

bool NamesMonths(const v1::Feature& feature) {
  return !feature.categories().empty() && std::ranges::all_of(feature.categories(), MonthNamed);
}

// Its values in their order, with each run of equal ones as one.
std::vector<double> Runs(const Dataset& data, int j) {
  std::vector<double> runs = PresentValues(data.inputs, j);
  runs.erase(std::unique(runs.begin(), runs.end()), runs.end());
  return runs;
}

// A number that climbs in even steps and falls back to its start, or that never falls.
v1::Calendar CalendarOfNumbers(const std::vector<double>& runs) {
  if (runs.size() < 2) return v1::CALENDAR_UNSPECIFIED;
  const auto [low, high] = std::ranges::minmax(runs);
  std::vector<double> rises;
  size_t falls = 0, wraps = 0;
  for (size_t i = 1; i < runs.size(); ++i) {
    const double step = runs[i] - runs[i - 1];
    if (step > 0) rises.push_back(step);
    falls += step < 0;
    wraps += step < (low - high) / 2;
  }
  if (falls == 0) return v1::CALENDAR_RISING;
  if (rises.size() < 3 * falls || wraps < 0.8 * falls) return v1::CALENDAR_UNSPECIFIED;
  std::ranges::sort(rises);
  if (rises[rises.size() * 4 / 5] > 1.01 * rises[0]) return v1::CALENDAR_UNSPECIFIED;
  return wraps >= 2 ? v1::CALENDAR_CYCLE : v1::CALENDAR_RISING;
}

// Categories that always follow each other in one order. Two that alternate prove nothing.
v1::Calendar CalendarOfCategories(const std::vector<double>& runs) {
  const size_t kinds = std::set(runs.begin(), runs.end()).size();
  if (kinds < 2 || (kinds == 2 && runs.size() > 2)) return v1::CALENDAR_UNSPECIFIED;
  std::map<double, double> next;
  size_t usual = 0;
  for (size_t i = 1; i < runs.size(); ++i)
    usual += next.try_emplace(runs[i - 1], runs[i]).first->second == runs[i];
  if (usual < 0.9 * (runs.size() - 1)) return v1::CALENDAR_UNSPECIFIED;
  return runs.size() > 2 * kinds ? v1::CALENDAR_CYCLE : v1::CALENDAR_RISING;
}

// A month that is still to come must be known by its name, or its rows would have no time.
void AddComingMonths(v1::Feature& feature) {
  const bool short_names = std::ranges::all_of(
      feature.categories(), [](const std::string& name) { return name.size() == 3; });
  for (int month = 1; month <= 12; ++month) {
    if (std::ranges::count(feature.categories(), month, MonthNamed) > 0) continue;
    feature.add_categories(NameOfMonth(month).substr(0, short_names ? 3 : std::string::npos));
  }
}

}  // namespace

std::vector<double> PresentValues(const Rows& table, size_t column) {
  std::vector<double> values;
  for (size_t i = 0; i < table.size(); ++i) {
    if (!std::isnan(table[i][column])) values.push_back(table[i][column]);
  }
  return values;
}

double RisingShare(std::span<const double> values) {
  double rises = 0, steps = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    rises += values[i] > values[i - 1];
    steps += values[i] != values[i - 1];
  }
  return rises / steps;
}

v1::Clock FindDateColumns(const Dataset& data) {
  constexpr size_t kMostTried = 4;  // Of each part, so that a wide table of codes stays cheap.
  std::vector<int> years, months, days;
  for (int j = 0; j < data.schema.features_size(); ++j) {
    const auto steps_slowly = [&] { return 2 * Runs(data, j).size() <= data.inputs.size(); };
    if (years.size() < kMostTried && HoldsYears(data, j) && steps_slowly()) years.push_back(j);
    if (months.size() < kMostTried &&
        (NamesMonths(data.schema.features(j)) || CountsWithin(data, j, 1, 12))) {
      const double share = RisingShare(PresentValues(data.inputs, j));
      if (NamesMonths(data.schema.features(j)) || std::abs(share - 0.5) > 0.2) months.push_back(j);
    }
    if (CountsWithin(data, j, 1, 31) && !CountsWithin(data, j, 1, 27) &&
        !CountsWithin(data, j, 8, 31))
      days.push_back(j);
  }
  days.resize(std::min(days.size(), kMostTried));
  days.push_back(-1);
  v1::Schema schema = data.schema;
  v1::Clock& clock = *schema.mutable_clock();
  for (const int day : days) {
    for (const int year : years) {
      for (const int month : months) {
        clock.set_year(year);
        clock.set_month(month);
        day < 0 ? clock.clear_day() : clock.set_day(day);
        if (day != month && std::abs(RisingShare(Clock(schema).Times(data.inputs)) - 0.5) > 0.47)
          return clock;
      }
    }
  }
  return {};
}

void MarkCalendar(Dataset& data) {
  v1::Schema& schema = data.schema;
  size_t finest = 0;
  const bool had_clock = Clock(schema).exists();
  for (int j = 0; j < schema.features_size(); ++j) {
    v1::Feature& feature = *schema.mutable_features(j);
    if (feature.kind() == v1::FEATURE_KIND_TIMESTAMP) continue;
    const std::vector<double> runs = Runs(data, j);
    feature.set_calendar(feature.categories().empty() ? CalendarOfNumbers(runs)
                                                      : CalendarOfCategories(runs));
    // A table of one year, or of one month, has not seen it change.
    if (runs.size() == 1 && (HoldsYears(data, j) || NamesMonths(feature)))
      feature.set_calendar(v1::CALENDAR_RISING);
    if (schema.clock().has_time() && schema.clock().time() == j)
      feature.set_calendar(v1::CALENDAR_RISING);
    if (feature.calendar() != v1::CALENDAR_RISING) continue;
    if (NamesMonths(feature)) AddComingMonths(feature);
    feature.set_open_categories(!feature.categories().empty());
    constexpr size_t kLeastTicks = 8;
    if (!had_clock && feature.categories().empty() && RisingShare(runs) == 1 &&
        runs.size() > std::max(finest, kLeastTicks)) {
      finest = runs.size();
      schema.mutable_clock()->set_time(j);
    }
  }
}

}  // namespace farpoint
