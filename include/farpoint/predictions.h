// What the predictor is asked for, and what it answers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "farpoint/output_column.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {
namespace v1 {
class Model;
}

struct PredictOptions {
  std::optional<double> false_alarm_rate;  // The model's own by default.
  double interval_level = 0.95;
  bool detail = false;
  int explain = 0;             // How many inputs to blame.
  bool allow_missing = false;  // Imputes a gap in any column, and not only where training had one.
  int why = 0;                 // How many inputs' effects on the prediction to give.
  int similar = 0;             // How many of the nearest training rows to name.

  // Regression.
  std::vector<double> quantiles;  // Levels between 0 and 1.
  std::vector<double> above;      // Thresholds, in the target's units.

  // Classification. The last two are the model's own by default.
  bool sets = false;
  std::map<std::string, double> costs;  // Of missing a row of each class; 1 for the others.
  std::optional<double> review_cost;    // Of a person's look at a row.
};

// Answers to N rows, for T targets or C classes; matrices are row-major. Every number of a row
// with an error is NaN, and so is the p-value of a model without calibration.
struct Predictions {
  size_t rows = 0;
  PredictOptions options;  // As asked, with the model's own rate and cost of review filled in.

  std::vector<std::string> error;              // N; empty for a good row
  std::vector<double> distributional_entropy;  // N
  std::vector<double> ood_score;               // N
  std::vector<double> ood_p_value;             // N
  std::vector<double> is_ood;                  // N; 0 or 1, NaN without calibration, 1 on error
  std::vector<double> imputed;                 // N

  // N x T. For a classifier N x 1, averaged over the logits.
  std::vector<double> variance_parametric, variance_nonparametric, variance_propagated;

  // Regression, N x T.
  std::vector<double> mean, variance, variance_noise, lower, upper;

  // Classification.
  std::vector<int> predicted_class;        // N; -1 on error
  std::vector<double> probabilities;       // N x C
  std::vector<double> predictive_entropy;  // N

  std::vector<std::string> detail_names;  // K; empty unless asked for
  std::vector<double> detail;             // N x K
  size_t blamed = 0;                      // options.explain, at most the number of features
  std::vector<int> ood_features;          // N x blamed feature indices, worst first; -1 on error

  // N x blamed: each blamed input's value and the value expected from the others,
  // both as Rows holds them, and its share of the blame.
  std::vector<double> ood_value, ood_expected, ood_share;

  std::vector<double> variance_latent;  // Regression with `detail`, N x T.

  // The predictive distribution, for scoring it: the model, and N x T moments of its standardised,
  // transformed targets. Under a log link, `location` is the chance of a value above 0.
  std::shared_ptr<const v1::Model> model;
  std::vector<double> location, deviation;

  // With `why`: base + effects + rest is the first target's mean, or the probability of
  // `why_class`.
  size_t reasons = 0;                      // options.why, at most the number of features
  std::vector<double> why_base, why_rest;  // N
  std::vector<int> why_features;           // N x reasons, the largest effect first; -1 on error
  std::vector<double> why_effects;         // N x reasons

  // N x options.similar, the nearest first: a row's place in the training data, from 1, and its
  // first target as Rows holds it.
  std::vector<double> similar_rows, similar_targets;

  std::vector<int> why_class;  // N: the positive class of two, or else the predicted one.

  std::vector<double> quantiles, prob_above;  // N x T x the levels or thresholds asked for
  std::vector<int> label_set;                 // N x C, the likeliest first, and then -1

  int positive_class = -1;            // The costliest class to miss, and of those the rarest.
  std::vector<double> class_costs;    // C; empty unless there are costs, or a cost of review.
  std::vector<int> decision;          // N
  std::vector<double> expected_cost;  // N
  std::vector<double> review;         // N; 0 or 1, and 1 on error

  // Fails the row closed: it gets the error and the flag, and loses its numbers.
  void Fail(size_t row, std::string why);
};

// One member of Predictions, as callers see it.
struct Output {
  // What a row has an entry for. The column of an entry has its target, class, rank or level after
  // its name.
  enum Per {
    kRow,
    kTarget,
    kClass,
    kBlamedInput,
    kDetail,
    kDetailedTarget,
    kExplainedRow,
    kReason,
    kSimilarRow,
    kQuantile,
    kThreshold,
    kSetMember,
    kDecidedRow,
    kReviewedRow,
  };
  // What an entry is. The last four are held as Rows holds them, and shown as a file spells them.
  enum Type { kNumber, kCount, kFlag, kText, kClassName, kInputName, kInputValue, kTargetValue };

  std::string_view name;
  std::variant<std::vector<double> Predictions::*, std::vector<int> Predictions::*,
               std::vector<std::string> Predictions::*>
      member;
  Per per = kRow;
  Type type = kNumber;
  v1::Task task = v1::TASK_UNSPECIFIED;  // If set, only a model of this task gives it.
  std::string_view field = {};           // Its path in the message Prediction, if not `name`.
  bool joined = false;                   // A row's entries share a column, with ';' between them.
};

// Every output, in the order of the columns. Neighbours with the same `per` take turns, so all of
// one target's columns come before the next target's. Sizing an answer, failing a row, the columns
// and the server's messages all follow from this list. A new output goes at its end.
inline constexpr auto kOutputs = [] {
  using P = Predictions;
  using enum Output::Per;
  using enum Output::Type;
  constexpr v1::Task kAny = v1::TASK_UNSPECIFIED, kNumeric = v1::TASK_REGRESSION,
                     kClassifier = v1::TASK_CLASSIFICATION;
  return std::to_array<Output>({
      {"predicted_label", &P::predicted_class, kRow, kClassName, kClassifier},
      {"prob", &P::probabilities, kClass, kNumber, kClassifier, "probabilities"},
      {"predictive_entropy", &P::predictive_entropy, kRow, kNumber, kClassifier},
      {"mean", &P::mean, kTarget, kNumber, kNumeric},
      {"variance", &P::variance, kTarget, kNumber, kNumeric},
      {"variance_parametric", &P::variance_parametric, kTarget},
      {"variance_nonparametric", &P::variance_nonparametric, kTarget},
      {"variance_propagated", &P::variance_propagated, kTarget},
      {"variance_noise", &P::variance_noise, kTarget, kNumber, kNumeric},
      {"lower", &P::lower, kTarget, kNumber, kNumeric},
      {"upper", &P::upper, kTarget, kNumber, kNumeric},
      {"distributional_entropy", &P::distributional_entropy},
      {"ood_score", &P::ood_score},
      {"ood_p_value", &P::ood_p_value},
      {"is_ood", &P::is_ood, kRow, kFlag},
      {"ood_features", &P::ood_features, kBlamedInput, kInputName, kAny, "ood_features", true},
      {"detail", &P::detail, kDetail},
      {"imputed", &P::imputed, kRow, kCount},
      {"error", &P::error, kRow, kText},
      {"ood_feature", &P::ood_features, kBlamedInput, kInputName, kAny, "blame.feature"},
      {"ood_value", &P::ood_value, kBlamedInput, kInputValue, kAny, "blame.value"},
      {"ood_expected", &P::ood_expected, kBlamedInput, kInputValue, kAny, "blame.expected"},
      {"ood_share", &P::ood_share, kBlamedInput, kNumber, kAny, "blame.share"},
      {"variance_latent", &P::variance_latent, kDetailedTarget, kNumber, kNumeric, "detail"},
      {"why_base", &P::why_base, kExplainedRow, kNumber, kAny, "why.base"},
      {"why_feature", &P::why_features, kReason, kInputName, kAny, "why.effects.feature"},
      {"why_effect", &P::why_effects, kReason, kNumber, kAny, "why.effects.effect"},
      {"why_rest", &P::why_rest, kExplainedRow, kNumber, kAny, "why.rest"},
      {"similar_row", &P::similar_rows, kSimilarRow, kCount, kAny, "similar.row"},
      {"similar_target", &P::similar_targets, kSimilarRow, kTargetValue, kAny, "similar.target"},
      {"why_class", &P::why_class, kExplainedRow, kClassName, kClassifier, "why.label"},
      {"quantile", &P::quantiles, kQuantile, kNumber, kNumeric, "quantiles"},
      {"prob_above", &P::prob_above, kThreshold, kNumber, kNumeric},
      {"label_set", &P::label_set, kSetMember, kClassName, kClassifier, "label_set", true},
      {"decision", &P::decision, kDecidedRow, kClassName, kClassifier},
      {"expected_cost", &P::expected_cost, kDecidedRow, kNumber, kClassifier},
      {"review", &P::review, kReviewedRow, kFlag, kClassifier},
  });
}();

// The output columns in their documented order. With no rows, this gives their names and kinds.
std::vector<OutputColumn> ToColumns(const v1::Schema& schema, const Predictions& predictions);

}  // namespace farpoint
