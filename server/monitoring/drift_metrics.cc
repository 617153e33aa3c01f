#include "server/monitoring/drift_metrics.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>

#include "model/drift/p_value_tally.h"
#include "model/drift/profile.h"
#include "model/drift/runs.h"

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

void ExportWander(const v1::Wander& wander, const prometheus::Labels& labels, Families& families) {
  families.Gauges("history_scale", "A window of n rows has the room scale * n^-decay.")
      .Add(labels)
      .Set(wander.scale());
  families.Gauges("history_decay", "How fast the room shrinks as a window grows.")
      .Add(labels)
      .Set(wander.decay());
}

// Without its states.
void ExportHistory(const v1::History& history, const prometheus::Labels& labels,
                   Families& families) {
  families.Gauges("history_rows", "The longest stretch that is known; 0 for independent rows.")
      .Add(labels)
      .Set(static_cast<double>(history.stretch_rows()));
  if (history.stretch_rows() > 0) ExportWander(history.distance(), labels, families);
}

}  // namespace

void ExportPValueHistory(const v1::Model& model, Families& families) {
  if (const int64_t rows = model.profile().stretch_rows(); rows > 0) {
    families.Gauges("longest_batch_rows", "A longer window has too little history.")
        .Add({})
        .Set(static_cast<double>(rows));
  }
  const v1::History history = PValueHistory(model);
  if (history.stretch_rows() == 0) return;
  ExportHistory(history, {}, families);
  ExportWander(history.states(0), {{"bin", "(flagged)"}}, families);
}

DriftMetrics::DriftMetrics(const v1::Model& model, Families& families)
    : schema_(model.schema()),
      gaps_(families.Counters("missing_values_total", "Gaps in the inputs of answered rows.")),
      features_(Watch(WatchedFeatures(model), "feature", "feature", families)),
      predictions_(Watch(WatchedTargets(model), "prediction", "target", families)) {
  auto& changes = families.Counters("feature_changes_total", "Requests in which it changed.");
  auto& stuck = families.Gauges("feature_stuck_rows", "Rows of its last value that make it stuck.");
  for (const auto& [bins, first] : features_) {
    const int j = static_cast<int>(bins.index());
    Gaps(j);
    const v1::States& states = model.profile().features(j).states();
    const prometheus::Labels labels = {{"feature", bins.feature().name()}};
    movements_.emplace_back(states.has_runs() ? new Movement{states.runs(), bins.categorical(),
                                                             changes.Add(labels), stuck.Add(labels)}
                                              : nullptr);
  }
  if (schema_.features_size() > kMaxFeaturesFromLoad) return;
  for (int j = 0; j < schema_.features_size(); ++j) Gaps(j);
}

void DriftMetrics::Movement::Record(float lowest, float highest) const {
  const bool unseen = categorical && lowest == kUnseen;  // They may all differ.
  const float value = lowest == highest && !unseen ? lowest : NAN;
  if (last.exchange(value) != value) changes.Increment();  // NaN equals nothing.
  stuck_rows.Set(StuckRows(runs, lowest));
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
    watched.push_back({fine.Coarse(), counters_.size()});
    const Bins& bins = watched.back().bins;
    const std::string& name = bins.feature().name();
    behind.Add({{label, name}, {"kind", bins.categorical() ? "category" : "number"}})
        .Set(static_cast<double>(bins.distribution().rows()));
    const v1::History& history = fine.history();
    if (fine.states()) ExportHistory(history, {{label, name}}, families);
    for (size_t bin = 0; bin < bins.size(); ++bin) {
      const prometheus::Labels labels = {{label, name}, {"bin", BinLabel(bins, bin)}};
      counters_.push_back(&seen.Add(labels));
      expected.Add(labels).Increment(bins.Expected(bin));  // A category may be named "(new)".
      if (history.stretch_rows() > 0)
        ExportWander(history.states(static_cast<int>(bin)), labels, families);
    }
  }
  return watched;
}

prometheus::Counter& DriftMetrics::Gaps(int feature) const {
  return gaps_.Add({{"feature", schema_.features(feature).name()}});
}

void DriftMetrics::RecordGaps(const Rows& rows, const Predictions& predictions) const {
  std::vector<uint32_t> gaps(schema_.features_size());
  for (size_t row = 0; row < predictions.rows; ++row) {
    if (!predictions.error[row].empty()) continue;
    for (int j = 0; j < schema_.features_size(); ++j)
      gaps[j] += IsGap(schema_.features(j), rows[row][j]);
  }
  for (int j = 0; j < schema_.features_size(); ++j) {
    if (gaps[j] > 0) Gaps(j).Increment(gaps[j]);
  }
}

void DriftMetrics::Record(const Rows& given, const Predictions& predictions) const {
  // A category in a new spelling counts as a new one.
  Rows respelt;
  if (!given.respelt.empty()) respelt = given;
  for (const size_t at : given.respelt) respelt.values[at] = kUnseen;
  const Rows& rows = given.respelt.empty() ? given : respelt;

  // Tallied first, so that a large request touches each shared counter once.
  std::vector<uint32_t> counts(counters_.size());
  std::vector<std::pair<float, float>> ends(features_.size(), {HUGE_VALF, -HUGE_VALF});
  for (size_t row = 0; row < predictions.rows; ++row) {
    const bool answered = predictions.error[row].empty();
    // A row that the model refused, for a gap say, still has its values. An unread row has none.
    if (!answered && rows.errors.contains(row)) continue;
    for (size_t k = 0; k < features_.size(); ++k) {
      const auto& [bins, first] = features_[k];
      const double value = rows[row][bins.index()];
      const size_t bin = bins.Of(value);
      ++counts[first + bin];
      if (bin == bins.gap_bin()) continue;
      ends[k] = {std::min(ends[k].first, Narrowed(value)),
                 std::max(ends[k].second, Narrowed(value))};
    }
    if (!answered) continue;
    for (const auto& [bins, first] : predictions_) {
      ++counts[first + bins.Of(PredictedValue(predictions, row, bins.index()))];
    }
  }
  for (size_t k = 0; k < features_.size(); ++k) {
    const auto [lowest, highest] = ends[k];
    if (movements_[k] && lowest <= highest) movements_[k]->Record(lowest, highest);
  }
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) counters_[i]->Increment(counts[i]);
  }
  RecordGaps(rows, predictions);
}

}  // namespace farpoint::server
