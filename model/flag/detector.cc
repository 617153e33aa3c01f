#include "model/flag/detector.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "model/calibration/conformal.h"
#include "model/flag/knn.h"
#include "model/flag/limits.h"
#include "model/flag/options.h"
#include "model/gp/normal.h"
#include "model/gp/piecewise.h"

namespace farpoint {
namespace {

double Softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

Detector::Detector(const v1::Model& model)
    : model_(model),
      views_(model.ood_score().views()),
      layout_(model.schema(), model.ood_score().has_views() ? views_.scaling() : model.scaling()),
      uses_views_(model.ood_score().kind() != v1::OOD_SCORE_KIND_ENTROPY),
      uses_entropy_(model.ood_score().kind() == v1::OOD_SCORE_KIND_COMBINED &&
                    !model.stages().empty()),
      unwarps_(views_.warps().begin(), views_.warps().end()),
      bounds_(model.schema().features_size()) {
  for (v1::PiecewiseLinear& warp : unwarps_) warp.mutable_x()->Swap(warp.mutable_y());
  for (const v1::View& view : views_.views()) {
    for (int k = 0; k < view.limits().numbers_size(); ++k) {
      bounds_[layout_.numbers[k]] = &view.limits().numbers(k);
    }
  }
}

absl::StatusOr<std::unique_ptr<const Detector>> Detector::Create(const v1::Model& model) {
  std::unique_ptr<Detector> detector(new Detector(model));
  if (model.ood_score().has_support()) {
    FARPOINT_ASSIGN_OR_RETURN(detector->scorers_.emplace_back().view,
                              MakeKnnScorer(model.ood_score().support(), detector->layout_));
  }
  for (const v1::View& stored : detector->views_.views()) {
    FARPOINT_ASSIGN_OR_RETURN(auto view,
                              MakeScorer(stored, detector->views_.views(), detector->layout_));
    detector->scorers_.push_back(
        {std::move(view), stored.warped(), stored.slope(), stored.intercept()});
  }
  return detector;
}

absl::Status Detector::Check(const PredictOptions& options) const {
  if (options.explain < 0) return Invalid("the number of inputs to blame cannot be negative");
  const v1::OodScore& stored = model_.ood_score();
  if (options.explain > 0 &&
      (model_.schema().has_image() || !(stored.has_support() || stored.has_views()))) {
    return Invalid("only a model of a table can name the inputs to blame");
  }
  if (!options.false_alarm_rate) return absl::OkStatus();
  return CheckRate(*options.false_alarm_rate, model_.calibration().ood_scores_size());
}

Detector::ScoreMatrix Detector::ScoreTile(const Tile& tile, Scratch& scratch) const {
  ScoreMatrix matrix{{tile.rows[tile.first].data(), tile.count, tile.rows.width}, tile.inputs};
  if (model_.ood_score().has_views()) {
    const simd::View<double> inputs = scratch.inputs.Shape(tile.count, layout_.encoder.inputs());
    const simd::View<double> warped = scratch.warped.Shape(tile.count, inputs.columns);
    for (size_t i = 0; i < tile.count; ++i) {
      layout_.encoder.Encode(RowOf(matrix.values, i), RowOf(inputs, i));
    }
    Warp(views_, inputs, warped);
    matrix.inputs = inputs;
    matrix.warped = warped;
  }
  const simd::View<double> evidence = scratch.evidence.Shape(scorers_.size(), tile.count);
  scratch.view.layer_variances.assign(tile.count, 1);
  for (size_t v = 0; v < scorers_.size(); ++v) {
    const WeightedScorer& weighted = scorers_[v];
    weighted.view->Score({matrix.values, weighted.warped ? matrix.warped : matrix.inputs},
                         RowOf(evidence, v), scratch.view);
    for (double& score : RowOf(evidence, v)) score = weighted.slope * score + weighted.intercept;
  }
  matrix.evidence = evidence;
  return matrix;
}

void Detector::Flag(const Tile& tile, Predictions& out, Scratch& scratch) const {
  const v1::OodScore& stored = model_.ood_score();
  const auto& held_out = model_.calibration().ood_scores();
  const ScoreMatrix matrix =
      uses_views_ || out.blamed > 0 ? ScoreTile(tile, scratch) : ScoreMatrix();
  for (size_t i = 0, at = tile.first; i < tile.count; ++i, ++at) {
    if (!out.error[at].empty()) continue;
    if (model_.stages().empty()) {
      out.distributional_entropy[at] = DistributionalEntropy(scratch.view.layer_variances[i]);
    }
    double& score = out.ood_score[at];
    score = uses_views_ ? LogSumExp(matrix.evidence, i) : out.distributional_entropy[at];
    if (uses_entropy_) {
      // The entropy of one output, with a floor under which float32 could not rank rows.
      score += stored.entropy_weight() * std::log(tile.nonparametric[i] + stored.entropy_floor());
    }

    // Two kinds of row are flagged by rule, with a score above every held-out row's: one with an
    // unseen category, and one of nothing but gaps, which imputation puts amid the data.
    const Encoder::Outcome& outcome = tile.outcomes[i];
    if (const int broken = outcome.empty ? 1 : outcome.unseen; broken > 0) {
      score = broken + (held_out.empty() ? score : std::max(score, *held_out.rbegin()));
    }
    if (out.options.false_alarm_rate) {
      out.ood_p_value[at] = PValue(model_.calibration(), score);
      out.is_ood[at] = out.ood_p_value[at] <= *out.options.false_alarm_rate;
    }
    if (out.blamed > 0) {
      Blame(matrix, i, scratch);
      WriteBlame(tile.rows[at], at, out, scratch);
    }
  }
}

// Each view has a vote that grows with its evidence, and divides it among the features by their
// gains. A feature's expected value is the one most to be trusted.
void Detector::Blame(const ScoreMatrix& matrix, size_t row, Scratch& scratch) const {
  // Further out, float32 could not tell which points are nearest once that input is freed.
  constexpr double kFarthest = 200;
  const size_t features = matrix.values.columns;
  scratch.verdicts.assign(features, {.trust = 0});
  for (size_t v = 0; v < scorers_.size(); ++v) {
    const WeightedScorer& weighted = scorers_[v];
    const simd::View<double> inputs = scratch.row.Shape(1, matrix.inputs.columns);
    std::ranges::copy(RowOf(weighted.warped ? matrix.warped : matrix.inputs, row), inputs.data);
    if (!views_.warps().empty()) {
      for (double& x : RowOf(inputs, 0)) x = std::clamp(x, -kFarthest, kFarthest);
    }
    scratch.attributions.assign(features, {});
    weighted.view->Blame({matrix.values.Rows(row, 1), inputs}, scratch.attributions, scratch.view);
    double total = 0;
    for (size_t j = 0; j < features; ++j) {
      double& gain = scratch.attributions[j].gain;
      if (!(gain > 0 && std::isfinite(gain)) || layout_.encoder.IsGap(j, matrix.values(row, j))) {
        gain = 0;
      }
      total += gain;
    }
    const double weight = Softplus(matrix.evidence(v, row) - kFlagOptions.alarming);
    for (size_t j = 0; j < features; ++j) {
      const Attribution& attribution = scratch.attributions[j];
      const double vote =
          total > 0 && std::isfinite(weight) ? weight * (attribution.gain / total) : 0;
      Attribution& verdict = scratch.verdicts[j];
      verdict.gain += vote;
      if (!std::isfinite(attribution.expected) || attribution.trust <= verdict.trust) continue;
      verdict.expected = InUserUnits(static_cast<int>(j), attribution.expected, weighted.warped);
      verdict.trust = attribution.trust;
    }
  }
}

double Detector::InUserUnits(int feature, double expected, bool warped) const {
  if (!layout_.encoder.encoding(feature).has_number()) return expected;
  const auto input = static_cast<int>(layout_.encoder.first_input(feature));
  if (warped) expected = Extrapolate(unwarps_[input], expected);
  expected = expected * layout_.scaling.input_scale(input) + layout_.scaling.input_centre(input);
  return bounds_[feature] == nullptr ? expected : Conform(*bounds_[feature], expected);
}

// A category that is flagged as unseen comes first and takes all the blame. Gaps come last, with
// the features that the views do not look at.
void Detector::WriteBlame(std::span<const double> row, size_t at, Predictions& out,
                          Scratch& scratch) const {
  const auto unseen = [&](int j) {
    return row[j] == kUnseen && layout_.encoder.encoding(j).has_category() &&
           !model_.schema().features(j).open_categories();
  };
  const auto silent = [&](int j) {
    const Encoder& encoder = layout_.encoder;
    return encoder.IsGap(j, row[j]) || encoder.first_input(j) == encoder.first_input(j + 1);
  };
  const auto rank = [&](int j) {
    return std::tuple(!unseen(j), silent(j), unseen(j) ? 0 : -scratch.verdicts[j].gain, j);
  };
  scratch.order.resize(row.size());
  std::iota(scratch.order.begin(), scratch.order.end(), 0);
  const std::span<int> blamed(&out.ood_features[at * out.blamed], out.blamed);
  std::ranges::partial_sort_copy(scratch.order, blamed, {}, rank, rank);

  const bool by_rule = unseen(blamed[0]);
  const auto part = [&](int j) { return by_rule ? 1.0 * unseen(j) : scratch.verdicts[j].gain; };
  double total = 0;
  for (const int j : scratch.order) total += part(j);
  for (size_t k = 0, i = at * out.blamed; k < out.blamed; ++k, ++i) {
    out.ood_value[i] = row[blamed[k]];
    out.ood_expected[i] = scratch.verdicts[blamed[k]].expected;
    out.ood_share[i] = total > 0 ? part(blamed[k]) / total : 0;
  }
}

}  // namespace farpoint
