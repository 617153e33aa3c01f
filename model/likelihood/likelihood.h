// What links the last layer's outputs f to the targets y. Each kind has a file here and a line in
// LikelihoodOf, and nothing else asks which task a model has.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/v1/model.pb.h"
#include "model/stages/fast_network.h"
#include "model/stages/network.h"

namespace farpoint {

// What the model knows of f at one row.
struct Latent {
  const FastMoments& last;  // The last stage's moments, for a tile of rows on every path.
  size_t row;               // This row's place in the tile.
};

class Likelihood {
 public:
  struct Traits {
    const char* task;                       // As `inspect` names it.
    std::vector<std::string_view> columns;  // Its entries of the table of outputs, in their order.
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

  // The data term of the ELBO: Σ E[log p(y | f)] over N rows of standardised targets y.
  virtual Var Expectation(const Network& network, const Moments& f, const Matrix& y,
                          const Draws& draws) const = 0;

  // Writes the prediction, the variance split and the distributional entropy as answer `at`.
  // Returns whether they are all finite.
  virtual bool Predict(const v1::Model& model, const Latent& f, size_t at, Predictions& out,
                       simd::Buffer<double>& scratch) const = 0;

  // log p(y) in the target's units, for entry `i` of the N x T answers. NaN if y has no density.
  virtual double LogDensity(const Predictions& answers, size_t i, double y) const = 0;

  // How far y lies from entry `i`, on the scale that calibrates the intervals. NaN without any.
  virtual double Nonconformity(const Predictions& answers, size_t i, double y) const = 0;

  // The scores that apply, by the names that `evaluate` gives them.
  virtual std::vector<std::string_view> ScoreNames(const v1::Schema& schema) const = 0;
};

const Likelihood& LikelihoodOf(const v1::Schema& schema);

}  // namespace farpoint
