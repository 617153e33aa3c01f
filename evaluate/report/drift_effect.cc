#include "evaluate/report/drift_effect.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

namespace farpoint {
namespace {

constexpr int kPairs = 64;
constexpr ptrdiff_t kMostColumns = 50;

// A value of the bin, as Rows holds it. Beyond the training range it lies amid the batch's.
double ValueIn(const ColumnTally& tally, size_t bin) {
  const Bins& bins = tally.bins();
  if (bin == bins.gap_bin()) return kMissing;
  if (bins.categorical()) {
    for (int c = 0; c < bins.feature().categories_size(); ++c) {
      if (bins.Of(c) == bin) return c;
    }
    return kUnseen;
  }
  const auto& edges = bins.distribution().edges();
  const int at = static_cast<int>(bin);
  if (at == 0) return std::midpoint<double>(tally.lowest(), std::min(edges[0], tally.highest()));
  if (at < edges.size()) return edges[at];
  return std::midpoint<double>(std::max(edges[at - 1], tally.lowest()), tally.highest());
}

// The bin at each of kPairs even steps through `shares`.
std::vector<size_t> EvenSteps(std::vector<double> shares) {
  std::partial_sum(shares.begin(), shares.end(), shares.begin());
  std::vector<size_t> bins(kPairs);
  for (int i = 0; i < kPairs; ++i)
    bins[i] = std::ranges::lower_bound(shares, shares.back() * (i + 0.5) / kPairs) - shares.begin();
  return bins;
}

// Of the first target's mean, or else the total variation of the probabilities.
double Move(const Predictions& answers, size_t from, size_t to) {
  if (!answers.mean.empty()) {
    const size_t targets = answers.mean.size() / answers.rows;
    return std::abs(answers.mean[to * targets] - answers.mean[from * targets]);
  }
  const size_t classes = answers.probabilities.size() / answers.rows;
  double sum = 0;
  for (size_t c = 0; c < classes; ++c) {
    sum += std::abs(answers.probabilities[to * classes + c] -
                    answers.probabilities[from * classes + c]);
  }
  return sum / 2;
}

// The change carries a share of the rows from the bins that lost to those that gained, in order.
// Training rows are answered with the column at both ends of that journey, and all else the same.
std::optional<double> Effect(const Predictor& predictor, const ColumnTally& tally) {
  const Bins& bins = tally.bins();
  if (!bins.categorical() && bins.distribution().edges().empty()) return std::nullopt;
  std::vector<double> lost(bins.size()), gained(bins.size());
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    lost[bin] = std::max(0.0, bins.Expected(bin) - tally.Seen(bin));
    gained[bin] = std::max(0.0, tally.Seen(bin) - bins.Expected(bin));
  }
  const double carried = std::accumulate(gained.begin(), gained.end(), 0.0);
  const std::vector<size_t> from = EvenSteps(lost), to = EvenSteps(gained);

  const v1::Tensor& kept = predictor.model().kept_rows().inputs();
  Rows rows{.width = static_cast<size_t>(kept.columns())};
  for (int i = 0; i < kPairs; ++i) {
    // A stride of 27 keeps a row's place in the table apart from its place in the journey.
    const int64_t row = int64_t{i} * 27 % kPairs * kept.rows() / kPairs;
    const double* values = kept.values().data() + row * kept.columns();
    for (const size_t bin : {from[i], to[i]}) {
      rows.values.insert(rows.values.end(), values, values + rows.width);
      rows[rows.size() - 1][bins.index()] = ValueIn(tally, bin);
    }
  }
  const absl::StatusOr<Predictions> answers = predictor.Predict(rows, {.allow_missing = true});
  double sum = 0, pairs = 0;
  for (size_t i = 0; answers.ok() && i < kPairs; ++i) {
    const double move = Move(*answers, 2 * i, 2 * i + 1);
    if (std::isnan(move)) continue;
    sum += move;
    ++pairs;
  }
  return pairs > 0 ? std::optional(carried * sum / pairs) : std::nullopt;
}

}  // namespace

void RankByEffect(const Predictor& predictor, Verdict& verdict) {
  if (predictor.schema().targets().empty() || predictor.model().kept_rows().inputs().rows() == 0)
    return;
  const std::span changed(
      verdict.columns.begin(),
      std::min(kMostColumns, std::ranges::count(verdict.columns, true, &ColumnVerdict::drift)));
  for (ColumnVerdict& column : changed) column.effect = Effect(predictor, *column.tally);
  std::ranges::stable_sort(changed, std::greater(), &ColumnVerdict::effect);
}

}  // namespace farpoint
