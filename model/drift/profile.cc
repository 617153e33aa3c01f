#include "model/drift/profile.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "data/table/folds.h"
#include "model/drift/criteria.h"
#include "model/drift/history.h"
#include "model/drift/runs.h"

namespace farpoint {
namespace {

// So a distance over the bins is within 0.01 of the distance over the values.
constexpr size_t kQuantiles = 100;
constexpr int kMostEdges = 2 * (kQuantiles + 1);
constexpr int64_t kMostRows = int64_t{1} << 48;
constexpr int kMostStateEdges = 11;
constexpr size_t kMostRisks = 9;

int PredictedValues(const v1::Schema& schema) {
  return schema.targets_size() + schema.classes_size();
}

// Predictions are binned as a feature would be. `index` is as for PredictedValue.
v1::Feature PredictionAsFeature(const v1::Schema& schema, int index) {
  v1::Feature feature;
  if (index < schema.targets_size()) {
    feature.set_name(schema.targets(index));
    *feature.mutable_categories() = schema.classes();
  } else {
    feature.set_name("prob_" + schema.classes(index - schema.targets_size()));
  }
  return feature;
}

// The values that are no gaps.
std::vector<float> Present(const v1::Feature& feature, const std::vector<double>& values) {
  std::vector<float> present;
  for (const double value : values) {
    if (!IsGap(feature, value)) present.push_back(Narrowed(value));
  }
  return present;
}

// Cuts at the quantiles. A value that fills a quantile by itself gets a bin of its own.
void ChooseEdges(const std::vector<float>& sorted, v1::Distribution& distribution) {
  if (sorted.empty()) return;
  std::set<float> edges = {JustBelow(sorted.front())};
  for (size_t q = 0; q <= kQuantiles; ++q) {
    const float value = sorted[q * (sorted.size() - 1) / kQuantiles];
    const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), value);
    edges.insert(value);
    if (end - first > 1 && (end - first) * kQuantiles >= sorted.size()) {
      edges.insert(JustBelow(value));
    }
  }
  distribution.mutable_edges()->Assign(edges.begin(), edges.end());
}

// Round numbers, a quarter of the width of the middle 98% beyond each end of that. A slow column
// may spend a day at either end of its range, but seldom that far out.
std::vector<float> Fences(const std::vector<float>& sorted) {
  if (sorted.empty() || sorted.front() == sorted.back()) return {};
  const size_t outer = sorted.size() / 100;
  const double low = sorted[outer], high = sorted[sorted.size() - 1 - outer];
  const double width = high > low ? high - low : 1.0 * sorted.back() - sorted.front();
  const double step = std::pow(10, std::floor(std::log10(width)) - 1);
  return {Narrowed(step * std::floor((low - width / 4) / step)),
          Narrowed(step * std::ceil((high + width / 4) / step))};
}

// Gives the commonest categories bins of their own. Returns how many categories occur only once.
int64_t ChooseCategories(const v1::Feature& feature, const std::vector<double>& values,
                         v1::Distribution& distribution) {
  const int categories = feature.categories_size();
  std::vector<int64_t> counts(categories);
  for (const double value : values) {
    if (value >= 0 && value < categories) ++counts[static_cast<size_t>(value)];
  }
  std::vector<int> order(categories);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int c) { return counts[c]; });
  if (categories > kMostCategoryBins) order.resize(kMostCategoryBins - kCategoryPools);
  distribution.mutable_categories()->Assign(order.begin(), order.end());
  return std::ranges::count(counts, 1);
}

// `in_order` says whether neighbouring values may be alike.
v1::States FitStates(const Bins& fine, const std::vector<float>& fences,
                     const std::vector<double>& values, bool in_order) {
  v1::Distribution coarse = fine.Deciles().distribution();
  std::set<float> edges(coarse.edges().begin(), coarse.edges().end());
  edges.insert(fences.begin(), fences.end());
  coarse.mutable_edges()->Assign(edges.begin(), edges.end());
  const Bins bins(0, fine.feature(), coarse);

  std::vector<uint8_t> of_rows(values.size());
  std::vector<int64_t> counts(bins.size());
  for (size_t i = 0; i < values.size(); ++i) ++counts[of_rows[i] = bins.Of(values[i])];
  v1::States states;
  *states.mutable_edges() = coarse.edges();
  states.mutable_counts()->Assign(counts.begin(), counts.end());
  if (bins.categorical()) *states.mutable_counts() = coarse.counts();  // With those counted as new.
  if (in_order) *states.mutable_history() = FitHistory(of_rows, bins.size(), !bins.categorical());
  return states;
}

v1::Distribution FitDistribution(const v1::Feature& feature, const std::vector<double>& values,
                                 bool in_order) {
  v1::Distribution distribution;
  if (values.empty()) return distribution;
  int64_t singletons = 0;
  std::vector<float> sorted;
  if (!feature.categories().empty()) {
    singletons = ChooseCategories(feature, values, distribution);
  } else if (feature.kind() != v1::FEATURE_KIND_TIMESTAMP) {
    sorted = Present(feature, values);
    std::ranges::sort(sorted);
    ChooseEdges(sorted, distribution);
  }
  const Bins bins(0, feature, distribution);
  std::vector<int64_t> counts(bins.size());
  for (const double value : values) ++counts[bins.Of(value)];
  if (bins.categorical()) counts[bins.new_bin()] += singletons;
  distribution.set_rows(std::ssize(values));
  distribution.mutable_counts()->Assign(counts.begin(), counts.end());
  *distribution.mutable_states() =
      FitStates(Bins(0, feature, distribution), Fences(sorted), values, in_order);
  return distribution;
}

// The classes whose probability is profiled: the rarest, but never all, as they add up to 1.
std::vector<int> RiskyClasses(const Predictions& held_out, int classes) {
  if (classes == 0) return {};
  std::vector<double> sums(classes);
  for (size_t i = 0; i < held_out.probabilities.size(); ++i) {
    if (held_out.error[i / classes].empty()) sums[i % classes] += held_out.probabilities[i];
  }
  std::vector<int> rarest(classes);
  std::iota(rarest.begin(), rarest.end(), 0);
  std::ranges::stable_sort(rarest, {}, [&](int c) { return sums[c]; });
  rarest.resize(std::min(rarest.size() - 1, kMostRisks));
  return rarest;
}

bool HasValidBins(const v1::Feature& feature, const v1::Distribution& distribution) {
  const int64_t rows = distribution.rows();
  if (rows == 0) return true;
  const auto& edges = distribution.edges();
  const auto is_edge = [](float edge) { return std::abs(edge) < 2e38F; };
  const auto is_category = [&](int c) { return c >= 0 && c < feature.categories_size(); };
  const auto is_count = [&](int64_t count) { return count >= 0 && count <= rows; };
  return rows > 0 && rows <= kMostRows && edges.size() != 1 &&
         edges.size() <= (feature.categories().empty() ? kMostEdges : 0) &&
         std::ranges::all_of(edges, is_edge) && std::ranges::is_sorted(edges) &&
         distribution.categories_size() <= kMostCategoryBins &&
         std::ranges::all_of(distribution.categories(), is_category) &&
         distribution.counts_size() == Bins(0, feature, distribution).size() &&
         std::ranges::all_of(distribution.counts(), is_count);
}

bool IsValid(const v1::Feature& feature, const v1::Distribution& distribution) {
  if (!HasValidBins(feature, distribution)) return false;
  if (distribution.rows() == 0 || !distribution.has_states()) return true;
  const v1::States& states = distribution.states();
  const Bins bins(0, feature, distribution);
  const v1::Runs& runs = states.runs();
  return states.edges_size() <= kMostStateEdges &&
         HasValidBins(feature, bins.states()->distribution()) &&
         IsValidHistory(states.history(), bins.states()->size()) &&
         (!states.has_runs() || (runs.resting_rows() >= 1 && runs.other_rows() >= 1));
}

}  // namespace

v1::Profile FitProfile(const Dataset& data, std::span<const size_t> rows) {
  // A batch of groups is taken to hold each of them whole.
  const Folds folds(data);
  Indices ordered(rows.begin(), rows.end());
  if (!folds.in_time_order())
    std::ranges::stable_sort(ordered, {}, [&](size_t row) { return folds.Unit(row); });
  const bool in_order = folds.in_time_order() || folds.grouped();

  v1::Profile profile;
  if (in_order) profile.set_stretch_rows(std::max<int64_t>(1, rows.size() / kLeastStretches));
  std::vector<double> values(rows.size());
  for (int j = 0; j < data.schema.features_size(); ++j) {
    const v1::Feature& feature = data.schema.features(j);
    v1::Distribution& distribution = *profile.add_features();
    // The next value of a calendar is expected, so it is not profiled.
    if (rows.empty() || feature.calendar() != v1::CALENDAR_UNSPECIFIED) continue;
    std::ranges::transform(ordered, values.begin(),
                           [&](size_t row) { return data.inputs[row][j]; });
    distribution = FitDistribution(feature, values, in_order);
    if (feature.kind() == v1::FEATURE_KIND_TIMESTAMP) continue;
    *distribution.mutable_states()->mutable_runs() =
        FitRuns(Present(feature, values), StateLevel(data.schema.features_size()));
  }
  return profile;
}

void ProfilePredictions(const Predictions& held_out, v1::Model& model) {
  const v1::Schema& schema = model.schema();
  const std::vector<int> risky = RiskyClasses(held_out, schema.classes_size());
  auto& predictions = *model.mutable_profile()->mutable_predictions();
  predictions.Clear();
  for (int i = 0; i < PredictedValues(schema); ++i) {
    const bool profiled =
        i < schema.targets_size() || std::ranges::count(risky, i - schema.targets_size()) > 0;
    std::vector<double> values;
    for (size_t row = 0; profiled && row < held_out.rows; ++row) {
      if (held_out.error[row].empty()) values.push_back(PredictedValue(held_out, row, i));
    }
    *predictions.Add() =
        FitDistribution(PredictionAsFeature(schema, i), values, schema.in_time_order());
  }
}

absl::Status ValidateProfile(const v1::Model& model) {
  if (!model.has_profile()) return absl::OkStatus();
  const v1::Schema& schema = model.schema();
  const v1::Profile& profile = model.profile();
  bool valid = profile.features_size() == schema.features_size() &&
               profile.predictions_size() <= PredictedValues(schema) && profile.stretch_rows() >= 0;
  for (int j = 0; valid && j < schema.features_size(); ++j) {
    valid = IsValid(schema.features(j), profile.features(j));
  }
  for (int t = 0; valid && t < profile.predictions_size(); ++t) {
    valid = IsValid(PredictionAsFeature(schema, t), profile.predictions(t));
  }
  return valid ? absl::OkStatus() : Invalid("the model is not valid: check its profile");
}

std::vector<Bins> FeatureBins(const v1::Model& model) {
  std::vector<Bins> columns;
  for (int j = 0; j < model.profile().features_size(); ++j) {
    const v1::Distribution& distribution = model.profile().features(j);
    if (distribution.rows() > 0) columns.emplace_back(j, model.schema().features(j), distribution);
  }
  return columns;
}

std::vector<Bins> PredictionBins(const v1::Model& model) {
  std::vector<Bins> columns;
  for (int t = 0; t < model.profile().predictions_size(); ++t) {
    const v1::Distribution& distribution = model.profile().predictions(t);
    if (distribution.rows() > 0) {
      columns.emplace_back(t, PredictionAsFeature(model.schema(), t), distribution);
    }
  }
  return columns;
}

double PredictedValue(const Predictions& answers, size_t row, size_t index) {
  if (!answers.mean.empty())
    return answers.mean[row * (answers.mean.size() / answers.rows) + index];
  if (index == 0) return answers.predicted_class[row];
  return answers.probabilities[row * (answers.probabilities.size() / answers.rows) + index - 1];
}

}  // namespace farpoint
