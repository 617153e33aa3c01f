#include "model/memory/fit_exact.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/gp/cholesky.h"
#include "model/gp/geometry.h"
#include "model/gp/piecewise.h"
#include "model/gp/tensors.h"
#include "model/simd/adam.h"

namespace farpoint {
namespace {

double Env(const char* n, double d) {
  const char* v = getenv(n);
  return v ? atof(v) : d;
}

Matrix KernelOf(const v1::ExactGp& gp, const Matrix& z) {
  Matrix kernel;
  WriteKernel(gp, z, simd::Packed<double>(Transposed(z)), kernel);
  return kernel;
}

// Takes each input to its rank, from 0 to 1. With the L1 distance this behaves like a forest.
v1::ExactGp OnRanks(const Matrix& x) {
  constexpr size_t kKnots = 64;
  v1::ExactGp gp;
  for (Index j = 0; j < x.cols(); ++j) {
    std::vector<double> sorted(x.col(j).begin(), x.col(j).end());
    std::ranges::sort(sorted);
    v1::PiecewiseLinear& warp = *gp.add_warps();
    for (const double knot : QuantileKnots(sorted, std::min(kKnots, 2 + sorted.size() / 8))) {
      const auto ties = std::ranges::equal_range(sorted, knot);
      warp.add_x(knot);
      warp.add_y((ties.begin() - sorted.begin() + 0.5 * ties.size()) / sorted.size());
    }
  }
  return gp;
}

// Gives thin directions as much say as wide ones, which collinear inputs such as spectra need.
v1::ExactGp Whitened(const Matrix& x) {
  constexpr Index kMostDirections = 64;
  const Components leading = PrincipalComponents(x, std::min(kMostDirections, x.rows()));
  const Eigen::VectorXd scales =
      (leading.variances.array() + 1e-6 * leading.variances.mean() + 1e-12).rsqrt();
  v1::ExactGp gp;
  Store(leading.directions * scales.asDiagonal(), gp.mutable_rotation());
  return gp;
}

// Adam on a fresh sample of rows at each step, so that the cost does not grow with their cube. Each
// coordinate's log weight has a standard normal prior about a common one. Sets the GP's weights,
// and returns its noise as a share of its signal.
absl::StatusOr<double> FitKernel(const WeightedRows& rows, Random& random, v1::ExactGp& gp) {
  const int kSteps = Env("ST", 40);
  const Index kBatch = Env("BA", 320);
  constexpr double kLearningRate = 0.3, kLeastNoise = 1e-7;
  const Index width = rows.x.cols(), batch = std::min(kBatch, rows.x.rows());
  const bool one_weight = gp.has_rotation();
  // The Z log weights less the common one, then the log noise, then the common log weight.
  std::vector<double> logs(width + 2), gradient = logs, average = logs, first = logs, second = logs;
  const double variance = Centred(rows.x).squaredNorm() / rows.x.rows() + 1e-9;
  logs[width] = std::log(0.3);
  logs[width + 1] = gp.warps().empty() ? -(std::log(variance) + 1) / 2 : std::log(3.0 / width);
  const auto weights = [&] {
    return Eigen::VectorXd((Eigen::ArrayXd::Map(logs.data(), width) + logs[width + 1]).exp());
  };
  std::vector<Index> order(rows.x.rows());
  std::iota(order.begin(), order.end(), 0);
  for (int step = 0; step < kSteps; ++step) {
    random.Shuffle(order);
    const std::vector<Index> some(order.begin(), order.begin() + batch);
    const WeightedRows sample{rows.x(some, Eigen::all) * weights().asDiagonal(),
                              rows.y(some, Eigen::all), rows.weights(some, Eigen::all)};
    FARPOINT_RETURN_IF_ERROR(
        ExactObjective(gp, sample, std::exp(logs[width]) + kLeastNoise, gradient).status());
    gradient[width + 1] = std::accumulate(gradient.begin(), gradient.begin() + width, 0.0);
    for (Index j = 0; j < width; ++j)
      gradient[j] = one_weight ? 0 : gradient[j] * rows.x.rows() / batch - logs[j];
    const simd::AdamStep adam{
        .age = step + 1,
        .learning_rate = kLearningRate * std::min(1.0, 2 - 2.0 * step / kSteps),
        .first_decay = 0.8,
        .second_decay = 0.95,
        .averaging = 1};
    if (!simd::Ascend(adam, gradient, {logs.data(), average.data(), first.data(), second.data()}))
      return Invalid("an exact GP diverged");
  }
  Store(weights().transpose(), gp.mutable_weights());
  return std::exp(logs[width]) + kLeastNoise;
}

}  // namespace

// With A the inverse covariance, α = A y and the signal's scale at its best, the derivative in the
// covariance is
//
//   marginal:        (N α αᵀ / tr(yᵀ α) - A) / 2
//   leave-one-out:   N (sym(A (w e / d) αᵀ) - A diag(w |e|² / d) A) / Σ w |e|²,   d = diag A, e = α
//   / d
absl::StatusOr<double> ExactObjective(const v1::ExactGp& gp, const WeightedRows& rows, double noise,
                                      std::span<double> gradient) {
  constexpr double kTiny = 1e-100;
  const Matrix& z = rows.x;
  const Eigen::VectorXd noises = noise * rows.weights.col(0).cwiseInverse();
  Matrix kernel = KernelOf(gp, z);
  kernel.diagonal() += noises;
  FARPOINT_ASSIGN_OR_RETURN(const Matrix root, InverseCholesky(kernel, 0));
  const Matrix inverse = Gram(root), alpha = Product(inverse, rows.y);
  const double count = static_cast<double>(z.rows());
  double value = 0;
  Matrix slopes;
  if (gp.warps().empty()) {
    const double misfit = alpha.cwiseProduct(rows.y).sum() + kTiny;
    value = root.diagonal().array().log().sum() - count / 2 * std::log(misfit);
    slopes = (count / misfit * Product(ViewOf(alpha), Transposed(alpha)) - inverse) / 2;
  } else {
    const Matrix errors = inverse.diagonal().cwiseInverse().asDiagonal() * alpha;
    const Eigen::VectorXd factors = rows.weights.col(0).cwiseQuotient(inverse.diagonal()),
                          squares = errors.rowwise().squaredNorm();
    const double loss = squares.dot(rows.weights.col(0)) + kTiny;
    value = -count / 2 * std::log(loss);
    const Matrix cross =
        Product(ViewOf(Product(inverse, factors.asDiagonal() * errors)), Transposed(alpha));
    slopes = count / loss *
             ((cross + cross.transpose()) / 2 -
              Gram(squares.cwiseProduct(factors).cwiseSqrt().asDiagonal() * inverse));
  }
  gradient[z.cols()] = slopes.diagonal().dot(noises);
  slopes.array() *= kernel.array();
  slopes.diagonal().setZero();
  auto by_weights = Eigen::RowVectorXd::Map(gradient.data(), z.cols());
  if (gp.warps().empty()) {  // ∂k/∂log w_j = -k Δz_j², and with warps -k |Δz_j|.
    by_weights = -2 * (slopes.rowwise().sum().asDiagonal() * z - Product(slopes, z))
                          .cwiseProduct(z)
                          .colwise()
                          .sum();
    return value;
  }
  by_weights.setZero();
  for (Index i = 0; i < z.rows(); ++i) {
    for (Index k = 0; k < i; ++k) by_weights -= 2 * slopes(i, k) * (z.row(i) - z.row(k)).cwiseAbs();
  }
  return value;
}

absl::StatusOr<v1::ExactGps> FitExactGps(WeightedRows rows, Matrix base, Random& random) {
  const simd::FlushDenormals flush;
  const Index inputs = rows.x.cols();
  if (base.size() == 0) base.setZero(inputs + 1, rows.y.cols());
  rows.y -= Product(rows.x, base.topRows(inputs));
  base.row(inputs) = rows.weights.transpose() * rows.y / rows.weights.sum();
  rows.y.rowwise() -= base.row(inputs);

  v1::ExactGps stored;
  Store(rows.x, stored.mutable_points());
  Store(base, stored.mutable_base());
  std::array gps = {OnRanks(rows.x), v1::ExactGp(), Whitened(rows.x)};
  stored.set_network_share(1.0 / (gps.size() + 1));
  stored.set_error_ratio(1);
  for (v1::ExactGp& gp : gps) {
    const WeightedRows own{Coordinates(gp, ViewOf(rows.x)), rows.y, rows.weights};
    FARPOINT_ASSIGN_OR_RETURN(const double noise, FitKernel(own, random, gp));
    Matrix kernel = KernelOf(gp, own.x * ToMatrix(gp.weights()).row(0).asDiagonal());
    kernel.diagonal() += noise * rows.weights.col(0).cwiseInverse();
    FARPOINT_ASSIGN_OR_RETURN(const Matrix solved,
                              SolvePositiveDefinite(std::move(kernel), rows.y));
    Store(solved, gp.mutable_coefficients());
    gp.set_share(stored.network_share());
    *stored.add_gps() = std::move(gp);
  }
  return stored;
}

// Coordinate descent, under a prior that draws the shares towards each other.
void FitShares(const Latents& f, const Matrix& residuals, Opinions& opinions,
               v1::ExactGps& stored) {
  constexpr int kSweeps = 2000;
  const double kPriorDeviation = Env("PD", 0.3), kLeastShare = 0.05;
  const Index count = stored.gps_size() + 1;
  const Matrix network = Matrix::Map(f.predictions.data(), residuals.rows(), residuals.cols());
  const Eigen::VectorXd roots =
      Eigen::VectorXd::Map(f.exposures.data(), residuals.rows()).cwiseSqrt();
  Matrix columns(count + 1, residuals.size());  // The GPs, the network, and then the targets.
  for (Index k = 0; k <= count; ++k) {
    const Matrix part = k == count       ? network + residuals
                        : k == count - 1 ? network
                                         : opinions.means[k];
    columns.row(k) =
        Matrix(roots.asDiagonal() * (part - opinions.base)).reshaped<Eigen::RowMajor>();
  }
  const Matrix gram = Product(ViewOf(columns), Transposed(columns));
  const auto squared_error = [&](const Eigen::VectorXd& s) {
    return std::max(s.dot(gram * s), 0.0) + 1e-30;
  };
  Eigen::VectorXd shares = Eigen::VectorXd::Zero(count + 1);
  shares.tail(2) << 1, -1;
  const double of_network = squared_error(shares);
  for (int sweep = 0; sweep < 2 * kSweeps; ++sweep) {
    const double prior =
        squared_error(shares) / residuals.rows() / (kPriorDeviation * kPriorDeviation);
    for (Index k = 0; k < count; ++k) {
      const bool dropped = sweep >= kSweeps && k + 1 < count && shares[k] < kLeastShare;
      const double slope = gram.row(k).dot(shares) + prior * (shares[k] - 1.0 / count);
      shares[k] = dropped ? 0 : std::max(0.0, shares[k] - slope / (gram(k, k) + prior));
    }
  }
  stored.set_network_share(shares[count - 1]);
  stored.set_error_ratio(std::min(squared_error(shares) / of_network, 1.0));
  for (int k = stored.gps_size(); k-- > 0;) {
    stored.mutable_gps(k)->set_share(shares[k]);
    if (shares[k] > 0) continue;
    stored.mutable_gps()->DeleteSubrange(k, 1);
    opinions.means.erase(opinions.means.begin() + k);
  }
}

}  // namespace farpoint
