#include "model/flag/detector.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "model/flag/conformal.h"

namespace farpoint {

Detector::Detector(const v1::Model& model, const Encoder& encoder)
    : model_(model),
      encoder_(encoder),
      uses_support_(model.ood_score().kind() != "entropy"),
      uses_entropy_(model.ood_score().kind() != "support") {}

absl::StatusOr<std::unique_ptr<const Detector>> Detector::Create(const v1::Model& model,
                                                                 const Encoder& encoder) {
  std::unique_ptr<Detector> detector(new Detector(model, encoder));
  if (model.ood_score().has_support()) {
    FARPOINT_ASSIGN_OR_RETURN(Support support, Support::Create(model, encoder));
    detector->support_ = std::make_unique<Support>(std::move(support));
  }
  return detector;
}

absl::Status Detector::Check(const PredictOptions& options) const {
  if (options.explain < 0) return Invalid("the number of inputs to blame cannot be negative");
  if (options.explain > 0 && (model_.schema().has_image() || !support_)) {
    return Invalid("only a model of a table can name the inputs to blame");
  }
  if (!options.false_alarm_rate) return absl::OkStatus();
  return CheckRate(*options.false_alarm_rate, model_.calibration().ood_scores_size());
}

void Detector::Flag(const Tile& tile, Predictions& out, Scratch& scratch) const {
  const v1::OodScore& stored = model_.ood_score();
  const auto& held_out = model_.calibration().ood_scores();
  if (uses_support_) {
    support_->Score(tile.inputs, {&out.ood_score[tile.first], tile.count}, scratch.support);
  }
  for (size_t i = 0, at = tile.first; i < tile.count; ++i, ++at) {
    if (!out.error[at].empty()) continue;
    double& score = out.ood_score[at];
    if (!uses_support_) {
      score = out.distributional_entropy[at];
    } else if (uses_entropy_) {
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
      Blame(tile.rows[at], RowOf(tile.inputs, i), {&out.ood_features[at * out.blamed], out.blamed},
            scratch);
    }
  }
}

// An unseen category is the first to blame, and an imputed value the last.
void Detector::Blame(std::span<const double> row, std::span<const double> inputs,
                     std::span<int> blamed, Scratch& scratch) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<double>& remaining = scratch.remaining;
  remaining.resize(row.size());
  support_->Blame(row, inputs, encoder_, remaining, scratch.support);
  for (int j = 0; j < model_.schema().features_size(); ++j) {
    if (std::isnan(row[j] + remaining[j])) remaining[j] = kInfinity;
    if (row[j] == kUnseen && !model_.schema().features(j).categories().empty()) {
      remaining[j] = -kInfinity;
    }
  }
  scratch.order.resize(row.size());
  std::iota(scratch.order.begin(), scratch.order.end(), 0);
  const auto rank = [&](int j) { return std::pair(remaining[j], j); };
  std::ranges::partial_sort_copy(scratch.order, blamed, {}, rank, rank);
}

}  // namespace farpoint
