// What links the last layer's outputs f to the targets y. Each kind has a file here and a line in
// LikelihoodOf.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/v1/model.pb.h"
#include "model/features/training_set.h"
#include "model/likelihood/latents.h"
#include "model/stages/network.h"

namespace farpoint {

class Likelihood {
 public:
  struct Traits {
    const char* task;  // As `inspect` names it.
    // Whether y is f plus Gaussian noise. The last layer's best posterior then has a closed form,
    // on which the collapsed bound and natural gradients rest.
    bool conjugate = false;
    // The last layer's posterior starts as N(0, initial_deviation² I). Outputs that share one
    // covariance cost M a row each, and not M².
    double initial_deviation = 1;
    bool shared_covariance = false;
  };

  virtual ~Likelihood() = default;
  virtual const Traits& traits() const = 0;

  // Sets the model's own starting values for it, from some rows of `set`.
  virtual void Initialise(const TrainingSet& /*set*/, const Indices& /*rows*/, v1::Model&) const {}

  // The data term of the ELBO: Σ w E[log p(y | f)] over N rows of standardised targets y, with N x
  // 1 weights w.
  virtual Var Expectation(const Network& network, const Moments& f, const Matrix& y,
                          const Matrix& weights, const Draws& draws) const = 0;

  // Sets the moments and predictions of row `at`, from `row` of the last stage's moments.
  virtual void Summarise(const FastMoments& last, size_t row, size_t at, Latents& f,
                         simd::Buffer<double>& scratch) const = 0;

  // N x P: the targets less the network's predictions, which is what a memory corrects.
  virtual Matrix Residuals(const LabelledLatents& rows) const = 0;

  // 1 x P: what to add to the outputs for the predictions to add up to the rows' targets. Empty if
  // training sees to that within a few steps.
  virtual Matrix Offsets(const LabelledLatents&) const { return {}; }

  // Fits what the model adds to the papers' likelihood, and says in a few words what that is. The
  // memory's corrections of the `training` rows were made without them.
  virtual std::string Refine(const LabelledLatents& training, const LabelledLatents& validation,
                             v1::Model& model) const = 0;

  // Writes the prediction, the variance split and the distributional entropy of `row` as answer
  // `at`. Returns whether they are all finite.
  virtual bool Predict(const v1::Model& model, const Latents& f, size_t row, size_t at,
                       Predictions& out) const = 0;

  // The one number of an answer that `why` accounts for, and the output that it comes from.
  struct ExplainedOutput {
    size_t output;
    double value;
  };
  virtual ExplainedOutput ExplainedOutputOf(const Predictions& answers, size_t at) const = 0;
  // The network's prediction of that output, in that number's units.
  virtual double InTargetUnits(const v1::Model&, double prediction) const { return prediction; }

  // log p(y) in the target's units, for entry `i` of the N x T answers. NaN if y has no density.
  virtual double LogDensity(const Predictions& answers, size_t i, double y) const = 0;

  // How far y lies from entry `i`, on the scale that calibrates the intervals. NaN without any.
  virtual double Nonconformity(const Predictions& answers, size_t i, double y) const = 0;

  // The reverse of Nonconformity, for answers that are not symmetric.
  virtual double TargetAt(const Predictions&, size_t /*i*/, double /*nonconformity*/) const {
    return kMissing;
  }

  // The scores that apply, by the names that `evaluate` gives them.
  virtual std::vector<std::string_view> ScoreNames(const v1::Schema& schema) const = 0;
};

const Likelihood& LikelihoodOf(const v1::Schema& schema);

}  // namespace farpoint
