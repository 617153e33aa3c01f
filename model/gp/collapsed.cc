#include "model/gp/collapsed.h"

#include <algorithm>
#include <numbers>
#include <vector>

#include "model/gp/ops.h"
#include "model/gp/posterior.h"
#include "model/gp/sparse.h"

namespace farpoint {
namespace {

// log E[exp(-k |x - z|² / 2)] = -Σ_q [log(1 + k c) + w (u - z)²] / 2, with w = k / (1 + k c), is
// the dot product of these features of an input with those of a point.
Var InputFeatures(Var mean, Var variance, double k) {
  const Var spread = k * variance + 1;
  const Var weight = k * Reciprocal(spread);
  return Join({weight * mean, -0.5 * weight, -0.5 * RowSums(Log(spread) + weight * mean * mean)});
}

Var PointFeatures(Var z) { return Join({z, z * z, z.tape().Constant(Matrix::Ones(z.rows(), 1))}); }

// J x 1: Σ_i exp(point_j · input_i). The J x N terms are made a block at a time and made again for
// the gradient, which is quicker than keeping them.
Var SumOfExponentials(Var points, Var inputs) {
  const auto for_each_block = [points, inputs](const auto& use) {
    constexpr Index kBlock = 48;
    const simd::Packed<double> packed(Transposed(inputs.value()));
    Matrix terms;
    for (Index first = 0; first < points.rows(); first += kBlock) {
      terms.resize(std::min(kBlock, points.rows() - first), inputs.rows());
      simd::Kernels<double>::Multiply(ViewOf(points.value()).Rows(first, terms.rows()), packed,
                                      Into(terms));
      simd::Kernels<double>::Exp(Values(terms), 1, 1);
      use(first, terms);
    }
  };
  Matrix sums(points.rows(), 1);
  for_each_block([&](Index first, const Matrix& terms) {
    sums.middleRows(first, terms.rows()) = terms.rowwise().sum();
  });
  return RecordOp(std::move(sums), {points, inputs}, [=](Matrix& d, const Matrix&) {
    const Matrix weighted_points = d.col(0).asDiagonal() * points.value();
    const simd::Packed<double> packed(ViewOf(inputs.value()));
    Matrix d_points(points.rows(), points.cols()), d_inputs;
    for_each_block([&](Index first, const Matrix& terms) {
      simd::Kernels<double>::Multiply(ViewOf(terms), packed,
                                      Into(d_points).Rows(first, terms.rows()));
      AddProduct(Transposed(terms), ViewOf(weighted_points).Rows(first, terms.rows()), d_inputs);
    });
    points.AddGradient(d.col(0).asDiagonal() * d_points);
    inputs.AddGradient(std::move(d_inputs));
  });
}

// log ∫ N(v | 0, I) exp(shiftᵀ v - vᵀ precision v / 2) dv. Its gradients are the posterior's
// moments.
Var LogNormaliser(Var precision, Var shift) {
  const absl::StatusOr<Matrix> root = PosteriorRoot(precision.value());
  if (!root.ok()) {
    shift.tape().Fail(root.status());
    return Sum(shift);
  }
  const Matrix covariance = Gram(root->transpose());
  const Matrix mean = Product(covariance, shift.value());
  const double value =
      root->diagonal().array().log().sum() + 0.5 * mean.cwiseProduct(shift.value()).sum();
  return RecordOp(Scalar(value), {precision, shift}, [=](Matrix& d, const Matrix&) {
    precision.AddGradient(-0.5 * d(0, 0) * (covariance + Product(ViewOf(mean), Transposed(mean))));
    shift.AddGradient(d(0, 0) * mean);
  });
}

}  // namespace

// k(z_j, x) k(x, z_k) = σ⁴ exp(-|z_j - z_k|² / 4) exp(-|x - z̄|²), with z̄ their midpoint.
PsiStatistics ExpectedKernels(Var mean, Var variance, Var z, Var kernel_variance) {
  const Index order = z.rows();
  std::vector<Index> first, second, pair_of(order * order);
  for (Index j = 0; j < order; ++j) {
    for (Index k = 0; k <= j; ++k) {
      pair_of[j * order + k] = pair_of[k * order + j] = static_cast<Index>(first.size());
      first.push_back(j);
      second.push_back(k);
    }
  }
  const Var midpoints = 0.5 * (GatherRows(z, first) + GatherRows(z, second));
  const Var sums = SumOfExponentials(PointFeatures(midpoints), InputFeatures(mean, variance, 2));
  const Var shrunk = (1 / std::numbers::sqrt2) * z;
  return {
      kernel_variance * Exp(Product(InputFeatures(mean, variance, 1), Transpose(PointFeatures(z)))),
      Rbf(shrunk, shrunk, kernel_variance * kernel_variance) * GatherRows(sums, pair_of, order)};
}

Evidence WhitenedEvidence(const PsiStatistics& psi, Var k_uu, double jitter, Var targets) {
  const Var factor = InverseFactor(k_uu, jitter);
  return {Whiten(Transpose(Whiten(psi.psi2, factor)), factor),
          Transpose(Whiten(Product(Transpose(targets), psi.psi1), factor))};
}

// Per target: log normaliser - (N/2) log 2πτ - (yᵀy + N σ² - trace of the Gram matrix) / 2τ.
Var CollapsedBound(const Evidence& evidence, Var kernel_variance, Var targets, Var noise) {
  const double rows = targets.rows();
  const Index order = evidence.gram.rows();
  const Var trace = Sum(evidence.gram * noise.tape().Constant(Matrix::Identity(order, order)));
  const Var unexplained = ColumnSums(targets * targets) + (rows * kernel_variance - trace);
  Var bound = -0.5 * Sum(unexplained / noise + rows * Log(2 * std::numbers::pi * noise));
  for (Index p = 0; p < targets.cols(); ++p) {
    const Var own = Columns(noise, p, 1);
    bound = bound + LogNormaliser(evidence.gram / own, Columns(evidence.projection, p, 1) / own);
  }
  return bound;
}

}  // namespace farpoint
