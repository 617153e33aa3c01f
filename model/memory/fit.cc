#include "model/memory/fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <unsupported/Eigen/SpecialFunctions>

#include "model/gp/tensors.h"
#include "model/simd/adam.h"

namespace farpoint {
namespace {

// With its residuals and the row itself, a neighbourhood then fills whole SIMD panels.
constexpr int kNeighbours = 14;
constexpr int kSteps = 150, kBatch = 192, kStepsPerTree = 5, kShares = 4;
constexpr double kLearningRate = 0.15;
constexpr double kSearchSlack = 2.5;  // The furthest of the neighbours count for little.
// The log weights have a prior with this deviation about their start, for tables with many inputs
// and few rows.
constexpr double kPriorDeviation = 1.5;
// The noise is at least this share of the signal, which bounds C's condition and the trust in a
// repeated row.
constexpr double kLeastNoise = 1e-3;

// -log of the Student-t density of a P-vector of squared length `square`, given `known` residuals.
// `spread` is variance (ν + misfit).
double StudentLoss(double square, double spread, double freedom, double known, double outputs) {
  const double n = freedom + known;
  using Eigen::numext::lgamma;  // The standard one writes a global variable.
  return lgamma(n / 2) - lgamma((n + outputs) / 2) +
         outputs / 2 * std::log(std::numbers::pi * spread) +
         (n + outputs) / 2 * std::log1p(square / spread);
}

void SetParameters(std::span<const double> logs, v1::Memory& memory) {
  const size_t width = logs.size() - 3;
  Store(Matrix::Map(logs.data(), 1, width).array().exp().min(1e3), memory.mutable_weights());
  memory.set_signal(std::exp(logs[width]));
  memory.set_noise(std::max(std::exp(logs[width + 1]), kLeastNoise * memory.signal()));
  memory.set_degrees_of_freedom(std::exp(logs[width + 2]));
}

}  // namespace

// With b = C⁻¹ c and α = C⁻¹ r, and the loss's derivatives L_m, L_v and L_q in the mean, the
// variance and the misfit, let a = α L_m. Then
//
//   ∂L/∂c = a - 2 L_v b          ∂L/∂C = L_v b bᵀ - b aᵀ - L_q α αᵀ          ∂L/∂k(z, z) = L_v
//
// and a pair at distance d has ∂k/∂log w_j = -k (w_j Δz_j)² / d.
double LeaveOneOutLoss(const ResidualGp& memory, const v1::Memory& stored, ResidualLoss loss,
                       size_t row, std::span<const size_t> sets, LocalGp& gp,
                       std::span<double> gradient) {
  memory.Condition(RowOf(ViewOf(stored.points()), row), {sets, sets[row]}, gp);
  const Index count = gp.residuals.rows(), outputs = gp.residuals.cols(), width = gp.offsets.cols();
  const Eigen::VectorXd error = Eigen::VectorXd::Map(ViewOf(stored.residuals()).Row(row), outputs) -
                                Eigen::VectorXd::Map(gp.mean.data(), outputs);
  const double square = error.squaredNorm();

  double value = square, by_square = 1, by_variance = 0, by_misfit = 0;
  if (loss == ResidualLoss::kStudentT) {
    const double freedom = stored.degrees_of_freedom(), known = 1.0 * count * outputs;
    const double spread = gp.variance * (freedom + gp.misfit);
    const auto at = [&](double nu) {
      return StudentLoss(square, gp.variance * (nu + gp.misfit), nu, known, outputs);
    };
    value = at(freedom);
    by_square = (freedom + known + outputs) / (2 * (spread + square));
    const double by_log_spread = outputs / 2.0 - by_square * square;
    by_variance = by_log_spread / gp.variance;
    by_misfit = by_log_spread / (freedom + gp.misfit);
    constexpr double kStep = 1e-4;  // In place of a digamma function, which C++ lacks.
    gradient[width + 2] += (at(freedom * (1 + kStep)) - at(freedom * (1 - kStep))) / (2 * kStep);
  }

  const Matrix alpha = gp.solved.leftCols(outputs);
  const Eigen::VectorXd b = gp.solved.col(outputs), a = -2 * by_square * (alpha * error);
  Matrix slopes(count + 1, count + 1);  // In each entry of the kernel, made symmetric.
  slopes.topLeftCorner(count, count) = by_variance * b * b.transpose() -
                                       (b * a.transpose() + a * b.transpose()) / 2 -
                                       by_misfit * alpha * alpha.transpose();
  slopes.col(count).head(count) = a / 2 - by_variance * b;
  slopes.row(count).head(count) = slopes.col(count).head(count).transpose().eval();
  slopes(count, count) = by_variance;
  gradient[width + 1] += stored.noise() * slopes.trace();
  slopes.array() *= gp.kernel.array();
  gradient[width] += slopes.sum();

  // Σ_ik S_ik (z_i - z_k)² = 2 Σ_i z_i (z_i Σ_k S_ik - Σ_k S_ik z_k)
  slopes = (gp.distances.array() > 1e-9).select(slopes.array() / gp.distances.array(), 0);
  const Matrix pulls =
      slopes.rowwise().sum().asDiagonal() * gp.offsets - Product(slopes, gp.offsets);
  Matrix::Map(gradient.data(), 1, width) -= 2 * pulls.cwiseProduct(gp.offsets).colwise().sum();
  return value;
}

void Remember(const Latents& f, const Matrix& residuals, v1::Memory& memory) {
  Matrix points(f.inputs.rows, f.inputs.columns + f.outputs);
  for (size_t row = 0; row < f.inputs.rows; ++row) WritePoint(f, row, RowOf(Into(points), row));
  const auto append = [](const Matrix& more, v1::Tensor& tensor) {
    tensor.mutable_values()->Add(more.data(), more.data() + more.size());
    tensor.set_rows(tensor.rows() + static_cast<int>(more.rows()));
    tensor.set_columns(static_cast<int>(more.cols()));
  };
  append(points, *memory.mutable_points());
  append(residuals * ToMatrix(memory.residual_scales()).row(0).cwiseInverse().asDiagonal(),
         *memory.mutable_residuals());
}

v1::Memory FitResidualGp(const Latents& f, const Matrix& residuals, std::span<const size_t> sets,
                         ResidualLoss loss, Random& random, ThreadPool& pool) {
  v1::Memory stored;
  Matrix scales = (residuals.array().square().colwise().mean() + 1e-20).sqrt();
  if (loss == ResidualLoss::kSquaredError) scales.setConstant(scales.norm());
  Store(scales, stored.mutable_residual_scales());
  Remember(f, residuals, stored);
  stored.set_search_slack(kSearchSlack);
  stored.set_neighbours(static_cast<int>(std::min<Index>(kNeighbours, residuals.rows())));

  const size_t width = stored.points().columns();
  // At first the inputs together count as much as a prediction, and half of the residual is noise.
  std::vector<double> start(width, -std::log(width) / 2);
  std::fill(start.end() - f.outputs, start.end(), 0);
  start.insert(start.end(), {std::log(0.5), std::log(0.5), std::log(8.0)});
  std::vector<double> logs = start, average = start, gradient(start.size());
  std::vector<double> first_moment(start.size()), second_moment(start.size());
  std::optional<ResidualGp> memory;
  std::array<LocalGp, kShares> gps;
  std::array<size_t, kBatch> batch;
  for (int step = 0; step < kSteps; ++step) {
    SetParameters(logs, stored);
    if (step % kStepsPerTree == 0) memory.emplace(stored);
    for (size_t& row : batch) row = random.Below(sets.size());
    Matrix sums = Matrix::Zero(kShares, std::ssize(logs));
    pool.Run(kShares, [&](size_t share) {
      const simd::FlushDenormals flush;
      for (size_t i = share; i < kBatch; i += kShares) {
        LeaveOneOutLoss(*memory, stored, loss, batch[i], sets, gps[share],
                        RowOf(Into(sums), share));
      }
    });
    for (size_t j = 0; j < logs.size(); ++j) {
      const double prior = (start[j] - logs[j]) / (kPriorDeviation * kPriorDeviation * sets.size());
      gradient[j] = prior - sums.col(j).sum() / kBatch;  // Adam ascends.
    }
    const double left = 1 - 1.0 * step / kSteps;
    if (!simd::Ascend({.age = step + 1,
                       .learning_rate = kLearningRate * std::min(1.0, 2 * left),
                       .averaging = 0.1},
                      gradient,
                      {logs.data(), average.data(), first_moment.data(), second_moment.data()})) {
      average = start;
      break;
    }
  }
  SetParameters(average, stored);
  return stored;
}

}  // namespace farpoint
