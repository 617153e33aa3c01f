// What the predictor is asked for, and what it answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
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
};

// Answers to N rows, for T targets or C classes; matrices are row-major. Every number of a row
// with an error is NaN, and so is the p-value of a model without calibration.
struct Predictions {
  size_t rows = 0;
  PredictOptions options;  // As asked, with the rate filled in if the model is calibrated.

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

  // With `detail`, N x blamed: each blamed input's value and the value expected from the others,
  // both as Rows holds them, and its share of the blame.
  std::vector<double> ood_value, ood_expected, ood_share;

  // How many of the K details, the last ones, have columns after `error`.
  size_t later_details = 0;

  // The predictive distribution, for scoring it: the model, and N x T moments of its standardised,
  // transformed targets.
  std::shared_ptr<const v1::Model> model;
  std::vector<double> location, deviation;

  // With `why`: base + effects + rest is the first target's mean, or the predicted class's
  // probability.
  size_t reasons = 0;                      // options.why, at most the number of features
  std::vector<double> why_base, why_rest;  // N
  std::vector<int> why_features;           // N x reasons, the largest effect first; -1 on error
  std::vector<double> why_effects;         // N x reasons

  // N x options.similar, the nearest first: a row's place in the training data, from 1, and its
  // first target as Rows holds it.
  std::vector<double> similar_rows, similar_targets;

  // Fails the row closed: it gets the error and the flag, and loses its numbers.
  void Fail(size_t row, std::string why);
};

// The output columns in their documented order. With no rows, this gives their names and kinds.
std::vector<OutputColumn> ToColumns(const v1::Schema& schema, const Predictions& predictions);

}  // namespace farpoint
