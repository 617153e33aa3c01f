#pragma once

#include <memory>
#include <vector>

#include "farpoint/v1/model.pb.h"
#include "model/gp/sparse.h"
#include "model/stages/draws.h"

namespace farpoint {

// What a stage hands to the next: a sample of its Gaussian output, and that Gaussian. The model's
// own input has only a sample.
struct Signal {
  Var sample, mean, deviation;
};

// The parameters of one sparse GP with an RBF kernel; model.proto gives their shapes.
struct Layer {
  explicit Layer(const v1::Layer& stored);
  void Store(v1::Layer* stored) const;
  std::vector<Parameter*> Parameters();

  bool hybrid() const { return !inducing_deviations.empty(); }

  // φ = sample / ℓ. W₂² between two Gaussians is (m - m')² + (s - s')², so the hybrid kernel of
  // Popescu et al., eq. 110, is the RBF on φ = [sample, mean, deviation] / ℓ.
  Var Features(const Signal& signal) const;
  // φ of the inducing points. One draw serves both K_uu and K_uf.
  Var InducingFeatures(Tape& tape, const Draws& draws) const;

  // What does not depend on the rows: the inducing features, and InverseFactor of their kernel.
  struct Prior {
    Var z, factor;
  };
  Prior PriorOn(Tape& tape, const Draws& draws) const;

  // The moments, given k(x, Z) and k(x, x).
  Moments Condition(Var k_fu, Var k_ff, const Prior& prior) const;
  // The moments under the plain RBF kernel.
  Moments At(Var features, const Draws& draws) const;
  Var KlDivergence(Tape& tape) const;

  std::shared_ptr<Parameter> inducing_points;  // The rows of a Mahalanobis stage share them.
  Parameter inducing_deviations, lengthscales, kernel_variance, q_mu, q_sqrt;
  double jitter;
  Matrix inducing_noise;
};

}  // namespace farpoint
