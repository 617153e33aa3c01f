#include "server/monitoring/drift_metrics.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>

#include "model/drift/profile.h"

namespace farpoint::server {
namespace {

// The features that the predictions depend on most, or else the first ones.
std::vector<Bins> WatchedFeatures(const v1::Model& model) {
  std::vector<Bins> all = FeatureBins(model);
  const auto& relevance = model.training().feature_relevance();
  if (all.size() > kMostWatchedFeatures && !relevance.empty()) {
    std::ranges::stable_sort(all, std::greater(), [&](const Bins& bins) {
      return relevance[static_cast<int>(bins.index())];
    });
  }
  while (all.size() > kMostWatchedFeatures) all.pop_back();
  return all;
}

std::vector<Bins> WatchedTargets(const v1::Model& model) {
  std::vector<Bins> all = PredictionBins(model);
  while (all.size() > kMostWatchedTargets) all.pop_back();
  return all;
}

// A bin of numbers begins with its place, as in "3: ≤ 12", by which the rules add bins up in order.
std::string BinLabel(const Bins& bins, size_t bin) {
  if (bins.categorical() || bin == bins.gap_bin()) return bins.Label(bin);
  return absl::StrCat(bin, ": ", bins.Label(bin));
}

}  // namespace

DriftMetrics::DriftMetrics(const v1::Model& model, Families& families)
    : schema_(model.schema()),
      gaps_(families.Counters("missing_values_total", "Gaps in the inputs of answered rows.")),
      features_(Watch(WatchedFeatures(model), "feature", "feature", families)),
      predictions_(Watch(WatchedTargets(model), "prediction", "target", families)) {
  for (int j = 0; j < schema_.features_size(); ++j) {
    const auto is_j = [j](const Column& column) { return column.bins.index() == j; };
    const bool watched = std::ranges::any_of(features_, is_j);
    if (!watched) unwatched_.push_back(j);
    if (watched || schema_.features_size() <= kMaxFeaturesFromLoad) Gaps(j);
  }
}

std::vector<DriftMetrics::Column> DriftMetrics::Watch(const std::vector<Bins>& columns,
                                                      const std::string& role, const char* label,
                                                      Families& families) {
  auto& seen = families.Counters(role + "_rows_total", "Rows by the bin of the model's profile.");
  auto& expected = families.Gauges(role + "_expected_share", "The profile's share in each bin.");
  auto& behind = families.Gauges(role + "_profile_rows", "Rows behind the expected shares.");
  std::vector<Column> watched;
  watched.reserve(columns.size());
  for (const Bins& fine : columns) {
    watched.push_back({fine.Deciles(), counters_.size()});
    const Bins& bins = watched.back().bins;
    const std::string& name = bins.feature().name();
    behind.Add({{label, name}, {"kind", bins.categorical() ? "category" : "number"}})
        .Set(static_cast<double>(bins.distribution().rows()));
    for (size_t bin = 0; bin < bins.size(); ++bin) {
      const prometheus::Labels labels = {{label, name}, {"bin", BinLabel(bins, bin)}};
      counters_.push_back(&seen.Add(labels));
      expected.Add(labels).Increment(bins.Expected(bin));  // A category may be named "(new)".
    }
  }
  return watched;
}

prometheus::Counter& DriftMetrics::Gaps(int feature) const {
  return gaps_.Add({{"feature", schema_.features(feature).name()}});
}

void DriftMetrics::Record(const Rows& rows, const Predictions& predictions) const {
  // Tallied first, so that a large request touches each shared counter once.
  std::vector<uint32_t> counts(counters_.size()), gaps(unwatched_.size());
  for (size_t row = 0; row < predictions.rows; ++row) {
    if (!predictions.error[row].empty()) continue;
    const std::span<const double> values = rows[row];
    for (const auto& [bins, first] : features_) ++counts[first + bins.Of(values[bins.index()])];
    for (size_t i = 0; i < gaps.size(); ++i) {
      gaps[i] += IsGap(schema_.features(unwatched_[i]), values[unwatched_[i]]);
    }
    for (const auto& [bins, first] : predictions_) {
      ++counts[first + bins.Of(PredictedValue(predictions, row, bins.index()))];
    }
  }
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) counters_[i]->Increment(counts[i]);
  }
  for (const auto& [bins, first] : features_) {
    const uint32_t missing = counts[first + bins.gap_bin()];
    if (missing > 0) Gaps(static_cast<int>(bins.index())).Increment(missing);
  }
  for (size_t i = 0; i < gaps.size(); ++i) {
    if (gaps[i] > 0) Gaps(unwatched_[i]).Increment(gaps[i]);
  }
}

}  // namespace farpoint::server
