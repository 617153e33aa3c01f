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

constexpr Index kSegments = 32;  // The most that a warp has.

Matrix KernelOf(const v1::ExactGp& gp, const Matrix& z) {
  Matrix kernel;
  WriteKernel(gp, z, simd::Packed<double>(Transposed(z)), kernel);
  return kernel;
}

// Takes each input to its rank, from 0 to 1. With the L1 distance this behaves like a forest.
v1::ExactGp OnRanks(const Matrix& x) {
  v1::ExactGp gp;
  for (Index j = 0; j < x.cols(); ++j) {
    std::vector<double> sorted(x.col(j).begin(), x.col(j).end());
    std::ranges::sort(sorted);
    v1::PiecewiseLinear& warp = *gp.add_warps();
    for (const double knot :
         QuantileKnots(sorted, std::min<size_t>(kSegments + 1, 2 + sorted.size() / 8))) {
      const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), knot);
      warp.add_x(knot);
      warp.add_y((first - sorted.begin() + 0.5 * (end - first)) / sorted.size());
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

// `count` different rows, each with a chance in proportion to its `odds`.
std::vector<Index> DrawRows(const Eigen::VectorXd& odds, Index count, Random& random) {
  std::vector<double> waits;
  for (const double own : odds) waits.push_back(-std::log1p(-random.Uniform()) / own);
  std::vector<Index> rows(waits.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::partial_sort(rows, rows.begin() + count, {}, [&](Index i) { return waits[i]; });
  rows.resize(count);
  return rows;
}

// A kernel's free numbers, all of them logs. A coordinate's weight is a common one times its own.
// Each segment of a warp has a stretch too, which puts the distance where the target changes, as a
// tree's splits do.
class KernelParameters {
 public:
  KernelParameters(const v1::ExactGp& start, const Matrix& x)
      : start_(start),
        width_(start.has_rotation() ? start.rotation().columns() : x.cols()),
        rows_(static_cast<double>(x.rows())),
        logs_(kOwn + width_ + kSegments * start.warps_size()) {
    const double variance = Centred(Coordinates(start, ViewOf(x))).squaredNorm() / rows_ + 1e-9;
    logs_[kNoise] = std::log(0.3);
    logs_[kCommon] = start.warps().empty() ? -(std::log(variance) + 1) / 2 : std::log(3.0 / width_);
  }

  std::vector<double>& logs() { return logs_; }
  double noise() const { return std::exp(logs_[kNoise]) + 1e-7; }  // As a share of the signal.

  v1::ExactGp Gp() const {
    v1::ExactGp gp = start_;
    Store((Matrix::Map(&logs_[kOwn], 1, width_).array() + logs_[kCommon]).exp(),
          gp.mutable_weights());
    for (int j = 0; j < gp.warps_size(); ++j) {
      const auto& ranks = start_.warps(j).y();
      auto& y = *gp.mutable_warps(j)->mutable_y();
      for (int m = 1; m < y.size(); ++m)
        y[m] = y[m - 1] + std::exp(logs_[Stretch(j, m)]) * (ranks[m] - ranks[m - 1]);
    }
    return gp;
  }

  // Of the log posterior, from that of a sample `x` with the weighted coordinates `z`. The priors
  // are standard normal, but tighter for the stretches where few rows could not find them. Whitened
  // directions share one weight.
  std::vector<double> Gradient(const v1::ExactGp& gp, const Matrix& x, const Matrix& z,
                               const KernelSlopes& slopes) const {
    constexpr double kRowsForStretches = 2000;
    const double to_all = rows_ / x.rows(),
                 precision = std::pow(std::max(1.0, kRowsForStretches / rows_), 2);
    std::vector<double> gradient(logs_.size());
    gradient[kNoise] = slopes.log_noise;
    for (int j = 0; j < width_; ++j) {
      const double slope = slopes.coordinates.col(j).dot(z.col(j));
      gradient[kCommon] += slope;
      if (!gp.has_rotation()) gradient[kOwn + j] = to_all * slope - logs_[kOwn + j];
      if (gp.warps().empty()) continue;
      const v1::PiecewiseLinear& warp = gp.warps(j);
      std::array<double, kSegments + 2> by_knot{};
      for (Index i = 0; i < x.rows(); ++i) {
        const Place place = Locate(warp.x(), x(i, j));
        by_knot[place.index] += (1 - place.weight) * slopes.coordinates(i, j);
        by_knot[place.index + 1] += place.weight * slopes.coordinates(i, j);
      }
      for (int m = warp.y_size() - 1; m > 0; --m) {
        by_knot[m] += by_knot[m + 1];  // A segment lifts all the knots above it.
        gradient[Stretch(j, m)] =
            to_all * by_knot[m] * gp.weights().values(j) * (warp.y(m) - warp.y(m - 1)) -
            precision * logs_[Stretch(j, m)];
      }
    }
    return gradient;
  }

 private:
  static constexpr Index kNoise = 0, kCommon = 1, kOwn = 2;

  // Of the segment that ends at knot m.
  Index Stretch(int input, int m) const { return kOwn + width_ + kSegments * input + m - 1; }

  const v1::ExactGp& start_;
  Index width_;
  double rows_;
  std::vector<double> logs_;
};

// Adam, on a fresh sample of rows at each step so that the cost does not grow with their cube.
// Returns the noise.
absl::StatusOr<double> FitKernel(const WeightedRows& rows, const Eigen::VectorXd& odds,
                                 Random& random, v1::ExactGp& gp) {
  constexpr int kKernelSteps = 40;
  constexpr double kKernelRate = 0.3;
  const Index batch = std::min<Index>(gp.warps().empty() ? 200 : 400, rows.x.rows());
  KernelParameters parameters(gp, rows.x);
  std::vector<double> average(parameters.logs().size()), first = average, second = average;
  for (int step = 0; step < kKernelSteps; ++step) {
    const std::vector<Index> some = DrawRows(odds, batch, random);
    const v1::ExactGp now = parameters.Gp();
    const Matrix x = rows.x(some, Eigen::all);
    const WeightedRows sample{WeightedCoordinates(now, ViewOf(x)), rows.y(some, Eigen::all),
                              rows.weights(some, Eigen::all)};
    FARPOINT_ASSIGN_OR_RETURN(const KernelSlopes slopes,
                              ExactObjective(now, sample, parameters.noise()));
    const simd::AdamStep adam{
        .age = step + 1,
        .learning_rate = kKernelRate * std::min(1.0, 2 - 2.0 * step / kKernelSteps),
        .first_decay = 0.8,
        .second_decay = 0.95,
        .averaging = 1};
    if (!simd::Ascend(adam, parameters.Gradient(now, x, sample.x, slopes),
                      {parameters.logs().data(), average.data(), first.data(), second.data()}))
      break;
  }
  gp = parameters.Gp();
  return parameters.noise();
}

}  // namespace

// With A the inverse covariance, α = A y and the signal's scale at its best, the derivative in the
// covariance is
//
//   marginal:        (N α αᵀ / tr(yᵀ α) - A) / 2
//   leave-one-out:   N (sym(A (w e / d) αᵀ) - A diag(w |e|² / d) A) / Σ w |e|²,   d = diag A, e = α
//   / d
absl::StatusOr<KernelSlopes> ExactObjective(const v1::ExactGp& gp, const WeightedRows& rows,
                                            double noise) {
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
  KernelSlopes found{value, slopes.diagonal().dot(noises), Matrix::Zero(z.rows(), z.cols())};
  slopes.array() *= kernel.array();
  slopes.diagonal().setZero();
  if (gp.warps().empty()) {  // ∂k/∂z = -k Δz, and with warps -k sign(Δz).
    found.coordinates = -2 * (slopes.rowwise().sum().asDiagonal() * z - Product(slopes, z));
    return found;
  }
  const Matrix columns = z.transpose();
  for (Index j = 0; j < z.cols(); ++j) {
    for (Index i = 0; i < z.rows(); ++i) {
      found.coordinates(i, j) =
          2 * (slopes.row(i).array() * (1e100 * (columns.row(j).array() - z(i, j))).min(1).max(-1))
                  .sum();
    }
  }
  return found;
}

absl::StatusOr<v1::ExactGps> FitExactGps(WeightedRows rows, Matrix base, bool classes,
                                         Random& random) {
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
    // A sample needs enough rows of a rare class to show where that lies.
    const Eigen::VectorXd odds =
        rows.y.rowwise().norm().array().pow(classes && !gp.warps().empty() ? 1 : 0) + 1e-9;
    FARPOINT_ASSIGN_OR_RETURN(const double noise, FitKernel(rows, odds, random, gp));
    Matrix kernel = KernelOf(gp, WeightedCoordinates(gp, ViewOf(rows.x)));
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
  constexpr double kShareDeviation = 0.3, kLeastShare = 0.05;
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
        squared_error(shares) / residuals.rows() / (kShareDeviation * kShareDeviation);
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
