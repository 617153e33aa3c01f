#include "train/prepare/order.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/option_name.h"
#include "data/table/clock.h"
#include "data/table/column_index.h"
#include "data/table/folds.h"
#include "data/table/text.h"
#include "model/gp/matrix.h"
#include "train/prepare/calendar.h"
#include "train/prepare/groups.h"

namespace farpoint {
namespace {

constexpr size_t kLeastRowsOfASeries = 50;

// Ranks from 0 to 1, which no outlier can sway. Ties share theirs.
Eigen::ArrayXd Ranks(const std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  Eigen::ArrayXd ranks(values.size());
  for (Index i = 0; i < ranks.size(); ++i) {
    const auto [low, high] = std::equal_range(sorted.begin(), sorted.end(), values[i]);
    ranks[i] = (low - sorted.begin() + 0.5 * (high - low)) / sorted.size();
  }
  return ranks;
}

bool IsSorted(const std::vector<double>& values) {
  return std::abs(RisingShare(values) - 0.5) > 0.49;
}

// Whether the times run with the file, in either direction: from row to row, as in each machine's
// part of a log, or on the whole, as when rows arrive a little out of turn.
bool RunsWithTheFile(const std::vector<double>& times) {
  const Eigen::ArrayXd ranks = Ranks(times) - 0.5;
  const Eigen::ArrayXd places = Eigen::ArrayXd::LinSpaced(ranks.size(), -0.5, 0.5);
  return std::abs(RisingShare(times) - 0.5) > 0.4 ||
         std::abs((ranks * places).mean()) > 0.9 * std::sqrt(ranks.square().mean() / 12);
}

// Whether neighbouring rows are far more alike than rows a fiftieth of the table apart, by the
// variogram. Sorting by another column makes a smooth trend, which hardly shows at either lag.
bool Lingers(const std::vector<double>& values) {
  constexpr double kMostRatio = 0.6;
  constexpr Index kFarLags = 4;
  if (values.size() < 2 * kLeastRowsOfASeries) return false;
  const Eigen::ArrayXd ranks = Ranks(values);
  const auto variogram = [&](Index lag) {
    return (ranks.head(ranks.size() - lag) - ranks.tail(ranks.size() - lag)).square().mean();
  };
  const Index far = std::max<Index>(10, ranks.size() / 50);
  double apart = 0;
  for (Index k = 0; k < kFarLags; ++k)
    apart += variogram(far + k * (far / kFarLags + 1)) / kFarLags;
  return variogram(1) < kMostRatio * apart;
}

// A column that mostly steps one way is a key of a sort, or a calendar, and is no evidence. If the
// table has a sort key, its target may just be a smooth function of that.
bool NeighboursAreAlike(const Dataset& data) {
  constexpr int kMostColumns = 32;
  constexpr size_t kMostRows = 20'000;
  const auto head = [&](const Rows& table, size_t column) {
    std::vector<double> values;
    for (size_t i = 0; i < std::min(table.size(), kMostRows); ++i) {
      if (!std::isnan(table[i][column])) values.push_back(table[i][column]);
    }
    return values;
  };
  bool keyed = false, target_lingers = false;
  for (size_t t = 0; t < data.targets.width; ++t) {
    std::vector<double> y = head(data.targets, t);
    target_lingers = target_lingers || Lingers(y);
    if (IsSorted(y)) return false;
    y.erase(std::unique(y.begin(), y.end()), y.end());
    if (y.size() <= data.schema.classes_size()) return false;  // One class after another.
  }
  int numbers = 0, lingering = 0;
  Eigen::ArrayXd steps = Eigen::ArrayXd::Zero(std::min(data.inputs.size(), kMostRows) - 1);
  for (int j = 0; j < data.schema.features_size() && numbers < kMostColumns; ++j) {
    if (!data.schema.features(j).categories().empty()) continue;
    const std::vector<double> x = head(data.inputs, j);
    keyed = keyed || IsSorted(x);
    if (!(std::abs(RisingShare(x) - 0.5) < 0.3)) continue;
    ++numbers;
    if (!Lingers(x)) continue;
    ++lingering;
    if (std::ssize(x) <= steps.size()) continue;
    const Eigen::ArrayXd ranks = Ranks(x);
    steps += (ranks.tail(steps.size()) - ranks.head(steps.size())).square();
  }
  // A series wanders. A table that moves in a few jumps was put together from blocks.
  std::ranges::sort(steps);
  if (steps.tail(steps.size() / 20).sum() > steps.sum() * 2 / 3) return false;
  if (keyed) return lingering >= 2 && 2 * lingering >= numbers;
  return target_lingers || (lingering > 0 && 5 * lingering >= numbers);
}

// The first timestamp that runs with the file, or else columns that make up a date.
v1::Clock FindClock(const Dataset& data) {
  for (int j = 0; j < data.schema.features_size(); ++j) {
    const v1::Feature& feature = data.schema.features(j);
    if (feature.kind() != v1::FEATURE_KIND_TIMESTAMP || feature.time_of_day()) continue;
    const std::vector<double> times = PresentValues(data.inputs, j);
    if (2 * times.size() < data.inputs.size() || !RunsWithTheFile(times)) continue;
    v1::Clock clock;
    clock.set_time(j);
    return clock;
  }
  return FindDateColumns(data);
}

absl::StatusOr<v1::Clock> NamedClock(const v1::Schema& schema, const std::string& name) {
  std::vector<std::string> names(schema.features_size());
  std::ranges::transform(schema.features(), names.begin(), &v1::Feature::name);
  const absl::StatusOr<std::vector<size_t>> found = ColumnIndex(names).Find({name}, "the inputs");
  if (!found.ok() || !schema.features(static_cast<int>(found->front())).categories().empty()) {
    return Invalid(OptionName("time"), " names ", Quote(name),
                   ", which must be an input that holds timestamps or numbers; if the rows are in "
                   "time order already, ",
                   OptionName("split", "last"), " needs no column");
  }
  v1::Clock clock;
  clock.set_time(static_cast<int>(found->front()));
  return clock;
}

std::string NamesOf(const v1::Clock& clock, const v1::Schema& schema) {
  const auto name = [&](int j) { return schema.features(j).name(); };
  if (clock.has_time()) return Quote(name(clock.time()));
  std::vector<std::string> names = {name(clock.year()), name(clock.month())};
  if (clock.has_day()) names.push_back(name(clock.day()));
  return QuoteList(names);
}

}  // namespace

void SortByTime(Dataset& data, RowOrigins& origins) {
  const std::vector<double>& times = data.metadata.times = Clock(data.schema).Times(data.inputs);
  if (std::ranges::is_sorted(times)) return;
  Indices order = AllRows(times.size());
  if (RisingShare(times) < 0.1)
    std::ranges::reverse(order);  // Rows of one time are newest first too.
  std::ranges::stable_sort(order, {}, [&](size_t row) { return times[row]; });
  if (origins.sources.empty()) origins.sources.push_back({"the data", false});
  std::vector<RowOrigins::Row> sorted(order.size());
  std::ranges::transform(order, sorted.begin(), [&](size_t row) {
    return origins.rows.empty() ? RowOrigins::Row{0, row + 1, row + 1} : origins.rows[row];
  });
  origins.rows = std::move(sorted);
  data = Subset(data, order);
}

absl::StatusOr<std::string> FindFolds(TrainJob& job) {
  const TrainOptions& options = job.options;
  Dataset& data = job.data;
  v1::Schema& schema = data.schema;
  const bool asked = options.split == v1::SPLIT_LAST || !options.time.empty();
  const bool automatic = !asked && options.split != v1::SPLIT_RANDOM && !options.plain &&
                         !schema.has_image() && data.metadata.groups.empty() &&
                         data.inputs.size() >= kLeastRowsOfASeries;
  schema.set_group(options.columns.group);
  if (!asked && !automatic) return "";

  if (!options.time.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(*schema.mutable_clock(), NamedClock(schema, options.time));
  } else if (!options.plain) {
    *schema.mutable_clock() = FindClock(data);
  }
  const std::string overrule = "; " + OptionName("split", "random") + " overrules this";
  const bool clocked = Clock(schema).exists();
  if (!clocked) schema.clear_clock();
  if (automatic && !clocked) {
    // A sensor that holds its reading makes groups too, but each is like the next.
    const std::string groups = FindGroups(job.keys, data);
    Indices firsts;
    if (!groups.empty()) {
      for (const Indices& group : Folds(data).Inseparable()) firsts.push_back(group[0]);
      if (!NeighboursAreAlike(Subset(data, firsts))) {
        return absl::StrCat("the rows come in ", groups, ", so whole groups are held out",
                            overrule);
      }
      data.metadata.groups.clear();
      schema.clear_group();
    } else if (!NeighboursAreAlike(data)) {
      return "";
    }
  }
  const std::string sign =
      clocked ? "by " + NamesOf(schema.clock(), schema) : "as neighbouring rows are alike";
  schema.set_in_time_order(true);
  SortByTime(data, job.origins);
  if (!options.plain && !schema.embedding()) MarkCalendar(data);
  data.metadata.times = Clock(schema).Times(data.inputs);
  return asked ? ""
               : absl::StrCat("the rows are in time order, ", sign,
                              ", so the model is chosen and calibrated on later rows", overrule);
}

}  // namespace farpoint
