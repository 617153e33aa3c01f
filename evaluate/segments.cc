#include "evaluate/segments.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "data/table/timestamp.h"
#include "evaluate/jackknife.h"
#include "evaluate/scores.h"

namespace farpoint {
namespace {

// A category, a gap, or a quarter of the rows by a number.
std::map<std::string, Indices> Segments(const v1::Feature& feature, const Rows& inputs, int column,
                                        const Indices& rows) {
  std::vector<double> sorted;
  for (const size_t row : rows) {
    if (!std::isnan(inputs[row][column])) sorted.push_back(inputs[row][column]);
  }
  std::ranges::sort(sorted);
  const auto show = feature.kind() == v1::FEATURE_KIND_TIMESTAMP ? FormatDate : FormatNumber;
  std::vector<double> ends;
  std::vector<std::string> ranges;
  for (size_t quarter = 1, first = 0; quarter <= 4 && first < sorted.size(); ++quarter) {
    const double end = sorted[std::max(first, (sorted.size() - 1) * quarter / 4)];
    ends.push_back(end);
    ranges.push_back(sorted[first] == end ? show(end) : show(sorted[first]) + " to " + show(end));
    first = std::ranges::upper_bound(sorted, end) - sorted.begin();
  }
  std::map<std::string, Indices> segments;
  for (const size_t row : rows) {
    const double x = inputs[row][column];
    segments[std::isnan(x) ? "missing"
             : feature.categories().empty()
                 ? ranges[std::ranges::lower_bound(ends, x) - ends.begin()]
             : x == kUnseen ? "unseen"
                            : feature.categories(static_cast<int>(x))]
        .push_back(row);
  }
  return segments;
}

}  // namespace

Json WorseSegments(const TestRun& older, const TestRun& newer, const Folds& folds, Indices rows) {
  constexpr size_t kLeastRows = 30, kMostShown = 10;
  constexpr double kNatsMargin = 0.03, kShareMargin = 0.01;
  const v1::Schema& schema = older.predictor->schema();
  const bool guards = schema.targets().empty();
  std::vector<std::pair<double, double>> values(older.test.predictions.rows);
  for (const size_t row : rows) {
    const auto value = [&](const TestRun& run) {
      const Answered& test = run.test;
      return guards
                 ? test.predictions.is_ood[row]
                 : LogDensity(run.predictor->schema(), test.predictions, test.batch.targets, row);
    };
    values[row] = {value(older), value(newer)};
  }
  std::erase_if(rows, [&](size_t i) { return std::isnan(values[i].first - values[i].second); });
  const auto means = [&](const Indices& some) {
    Jackknife::Pair mean{guards ? "flagged_rate" : "log_likelihood", 0, 0};
    for (const size_t row : some) {
      mean.older += values[row].first / static_cast<double>(some.size());
      mean.newer += values[row].second / static_cast<double>(some.size());
    }
    return std::vector{mean};
  };
  const auto each_segment = [&](const auto& visit) {
    for (int j = 0; j < schema.features_size(); ++j) {
      for (const auto& [where, some] :
           Segments(schema.features(j), older.test.batch.inputs, j, rows)) {
        if (some.size() >= kLeastRows) visit(schema.features(j).name(), where, some);
      }
    }
  };
  double segments = 0;
  each_segment([&](const auto&...) { ++segments; });

  std::multimap<double, Json, std::greater<>> found;  // By the least that was lost.
  each_segment([&](const std::string& column, const std::string& where, const Indices& some) {
    const auto [score, d] = Jackknife(folds, some).Estimate(means, 0.025 / segments).front();
    const double loss = (guards ? d.value() : -d.value()) - d.error;
    if (!(loss > (guards ? kShareMargin : kNatsMargin))) return;
    Json about = {{"column", column}, {"values", where}, {"rows", some.size()}, {"score", score}};
    about.update(d.ToJson());
    found.emplace(loss, std::move(about));
  });
  Json json = Json::array();
  for (auto& [loss, about] : found) {
    if (json.size() < kMostShown) json.push_back(std::move(about));
  }
  return json;
}

}  // namespace farpoint
