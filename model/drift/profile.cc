#include "model/drift/profile.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

namespace farpoint {
namespace {

// So a distance over the bins is within 0.01 of the distance over the values.
constexpr size_t kQuantiles = 100;
constexpr int kMostEdges = 2 * (kQuantiles + 1);
constexpr int64_t kMostRows = int64_t{1} << 48;

// A target's predictions are binned as a feature would be.
v1::Feature TargetAsFeature(const v1::Schema& schema, int target) {
  v1::Feature feature;
  feature.set_name(schema.targets(target));
  *feature.mutable_categories() = schema.classes();
  return feature;
}

// Cuts at the quantiles. A value that fills a quantile by itself gets a bin of its own.
void ChooseEdges(const v1::Feature& feature, const std::vector<double>& values,
                 v1::Distribution& distribution) {
  std::vector<float> sorted;
  for (const double value : values) {
    if (!IsGap(feature, value)) sorted.push_back(Narrowed(value));
  }
  if (sorted.empty()) return;
  std::ranges::sort(sorted);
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

v1::Distribution FitDistribution(const v1::Feature& feature, const std::vector<double>& values) {
  v1::Distribution distribution;
  if (values.empty()) return distribution;
  int64_t singletons = 0;
  if (!feature.categories().empty()) {
    singletons = ChooseCategories(feature, values, distribution);
  } else if (feature.kind() != v1::FEATURE_KIND_TIMESTAMP) {
    ChooseEdges(feature, values, distribution);
  }
  const Bins bins(0, feature, distribution);
  std::vector<int64_t> counts(bins.size());
  for (const double value : values) ++counts[bins.Of(value)];
  if (bins.categorical()) counts[bins.new_bin()] += singletons;
  distribution.set_rows(std::ssize(values));
  distribution.mutable_counts()->Assign(counts.begin(), counts.end());
  return distribution;
}

bool IsValid(const v1::Feature& feature, const v1::Distribution& distribution) {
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

}  // namespace

v1::Profile FitProfile(const Dataset& data, std::span<const size_t> rows) {
  v1::Profile profile;
  std::vector<double> values;
  for (int j = 0; j < data.schema.features_size(); ++j) {
    values.clear();
    // The next value of a calendar is expected, so it is not profiled.
    const bool calendar = data.schema.features(j).calendar() != v1::CALENDAR_UNSPECIFIED;
    for (const size_t row : rows.first(calendar ? 0 : rows.size()))
      values.push_back(data.inputs[row][j]);
    *profile.add_features() = FitDistribution(data.schema.features(j), values);
  }
  return profile;
}

void ProfilePredictions(const Predictions& held_out, v1::Model& model) {
  auto& predictions = *model.mutable_profile()->mutable_predictions();
  predictions.Clear();
  for (int t = 0; t < model.schema().targets_size(); ++t) {
    std::vector<double> values;
    for (size_t row = 0; row < held_out.rows; ++row) {
      if (held_out.error[row].empty()) values.push_back(PredictedValue(held_out, row, t));
    }
    *predictions.Add() = FitDistribution(TargetAsFeature(model.schema(), t), values);
  }
}

absl::Status ValidateProfile(const v1::Model& model) {
  if (!model.has_profile()) return absl::OkStatus();
  const v1::Schema& schema = model.schema();
  const v1::Profile& profile = model.profile();
  bool valid = profile.features_size() == schema.features_size() &&
               profile.predictions_size() <= schema.targets_size();
  for (int j = 0; valid && j < schema.features_size(); ++j) {
    valid = IsValid(schema.features(j), profile.features(j));
  }
  for (int t = 0; valid && t < profile.predictions_size(); ++t) {
    valid = IsValid(TargetAsFeature(schema, t), profile.predictions(t));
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
      columns.emplace_back(t, TargetAsFeature(model.schema(), t), distribution);
    }
  }
  return columns;
}

double PredictedValue(const Predictions& answers, size_t row, size_t target) {
  if (answers.mean.empty()) return answers.predicted_class[row];
  return answers.mean[row * (answers.mean.size() / answers.rows) + target];
}

}  // namespace farpoint
