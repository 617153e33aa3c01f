#include "model/gp/likelihood.h"

#include <cmath>
#include <numbers>

#include "model/gp/ops.h"

namespace farpoint {

Var GaussianLogLikelihood(Var mean, Var variance, Var targets, Var noise) {
  const Var error = targets - mean;
  return -0.5 * Sum((error * error + variance) / noise + Log(2 * std::numbers::pi * noise));
}

Var SoftmaxLogLikelihood(Var logits, const Matrix& labels) {
  const Matrix gaps = logits.value().colwise() - logits.value().rowwise().maxCoeff();
  Matrix slope = gaps;  // Becomes one-hot minus softmax.
  simd::Kernels<double>::Exp(Values(slope), 1, 1);
  double total = 0;
  for (Index i = 0; i < gaps.rows(); ++i) {
    const auto label = static_cast<Index>(labels(i, 0));
    const double normaliser = slope.row(i).sum();
    total += gaps(i, label) - std::log(normaliser);
    slope.row(i) *= -1 / normaliser;
    slope(i, label) += 1;
  }
  return Record(Scalar(total), {logits},
                [logits, slope = std::move(slope)](Matrix& d, const Matrix&) {
                  logits.AddGradient(d(0, 0) * slope);
                });
}

}  // namespace farpoint
