#include "model/gp/additive.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/gp/cholesky.h"

namespace farpoint {
namespace {

constexpr int kSweeps = 10, kFinalSweeps = 5;

// (Bᵀ B + diag(prior))⁻¹ gradient, by Woodbury's identity, for a B with fewer rows than columns.
absl::StatusOr<Matrix> WideNewtonStep(const Matrix& b, const Matrix& prior,
                                      const Matrix& gradient) {
  const Matrix scaled = b * prior.col(0).cwiseInverse().asDiagonal();
  Matrix inner = Product(ViewOf(scaled), Transposed(b));
  inner.diagonal().array() += 1;
  FARPOINT_ASSIGN_OR_RETURN(const Matrix solved,
                            SolvePositiveDefinite(std::move(inner), scaled * gradient.col(0)));
  return Matrix(gradient.cwiseQuotient(prior) - scaled.transpose() * solved.col(0));
}

absl::StatusOr<Matrix> NewtonStep(Matrix gram, const Matrix& prior, const Matrix& gradient) {
  gram.diagonal() += prior.col(0);
  FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse, InverseCholesky(gram, 1e-12));
  return Matrix(inverse.transpose() * (inverse * gradient.col(0)));
}

}  // namespace

RowLikelihood RowLikelihood::LeastSquares(const std::vector<double>& y) {
  return {[&y](size_t row, double score) { return Derivatives{y[row] - score, 1}; }, true};
}

RowLikelihood RowLikelihood::Logistic(const std::vector<double>& y) {
  return {[&y](size_t row, double score) {
    constexpr double kLeastInformation = 0.01;  // Keeps Newton's steps short where p is extreme.
    const double p = 1 / (1 + std::exp(-score));
    return Derivatives{y[row] - p, std::max(p * (1 - p), kLeastInformation)};
  }};
}

// The rates' whole variance stands in for the dispersion. Taking the information at (y + μ) / 2
// bounds Newton's steps, and at the optimum its sum is the true one.
RowLikelihood RowLikelihood::LogLinear(const std::vector<double>& y, const Matrix& weights) {
  const auto rates = Eigen::ArrayXd::Map(y.data(), std::ssize(y));
  const double dispersion = (weights.col(0).array() * (rates - 1).square()).mean() + 1e-9;
  return {[&y, precision = Matrix(weights / dispersion)](size_t row, double score) {
    const double mean = std::exp(std::clamp(score, -30.0, 30.0));
    return Derivatives{precision(row, 0) * (y[row] - mean),
                       precision(row, 0) * (y[row] + mean) / 2};
  }};
}

AdditiveModel::AdditiveModel(const Matrix& x, RowLikelihood likelihood,
                             std::vector<AdditiveTerm> all_terms)
    : terms(std::move(all_terms)),
      x_(x),
      likelihood_(std::move(likelihood)),
      weights_(Matrix::Zero(x.cols() + 1, 1)),
      scores_(x.rows()) {}

// One Newton step for all of β at once, as collinear inputs would be slow to settle one by one. The
// prior shares a unit variance among the inputs.
void AdditiveModel::UpdateWeights() {
  constexpr Index kBlock = 4096;
  const Index size = weights_.rows();
  const bool wide = x_.rows() < std::min(size, kBlock);
  const bool stale = !wide && (gram_.size() == 0 || !likelihood_.least_squares);
  if (stale) gram_.setZero(size, size);
  Matrix gradient = Matrix::Zero(size, 1), block;
  for (Index first = 0; first < x_.rows(); first += kBlock) {
    const Index count = std::min(kBlock, x_.rows() - first);
    block.resize(count, size);
    block << x_.middleRows(first, count), Matrix::Ones(count, 1);
    for (Index i = 0; i < count; ++i) {
      const auto [slope, information] = likelihood_.derivatives(first + i, scores_[first + i]);
      gradient += slope * block.row(i).transpose();
      block.row(i) *= std::sqrt(information);
    }
    if (stale) gram_ += Gram(block);
  }

  Matrix prior = Matrix::Constant(size, 1, noise_variance_ * static_cast<double>(size));
  prior(size - 1, 0) = 1e-6;
  gradient -= prior.cwiseProduct(weights_);
  const absl::StatusOr<Matrix> found =
      wide ? WideNewtonStep(block, prior, gradient) : NewtonStep(gram_, prior, gradient);
  if (!found.ok()) return;
  const Matrix& step = *found;
  weights_ += step;
  Eigen::ArrayXd::Map(scores_.data(), x_.rows()) +=
      (x_ * step.col(0).head(size - 1)).array() + step(size - 1, 0);
}

void AdditiveModel::UpdateNoise() {
  constexpr double kLeast = 1e-8;
  if (!likelihood_.least_squares) return;
  double squares = 0, freedom = static_cast<double>(weights_.rows());
  for (size_t i = 0; i < scores_.size(); ++i) {
    squares += std::pow(likelihood_.derivatives(i, scores_[i]).slope, 2);
  }
  for (const AdditiveTerm& term : terms) freedom += term.freedom;
  const double rows = static_cast<double>(scores_.size());
  noise_variance_ = std::max(squares / std::max(rows - freedom, rows / 10), kLeast);
}

void AdditiveModel::Move(AdditiveTerm& term, const std::vector<double>& to,
                         std::vector<double>& scores) {
  for (size_t i = 0; i < scores.size(); ++i) {
    if (term.rows_[i].index < 0) continue;
    const Place place{static_cast<size_t>(term.rows_[i].index), term.rows_[i].weight};
    scores[i] += place.Of(to.data()) - place.Of(term.values.data());
  }
  term.values = to;
}

// A Newton step for each level by itself. A row between two levels lends each its share of the
// information, which bounds the true curvature from above, so the step never overshoots.
void AdditiveModel::Update(AdditiveTerm& term, const std::vector<bool>& left_out,
                           std::vector<double>& scores) const {
  std::vector<double> slopes(term.values.size());
  std::ranges::fill(term.information, 0);
  for (size_t i = 0; i < scores.size(); ++i) {
    const auto [index, weight] = term.rows_[i];
    if (index < 0 || (!left_out.empty() && left_out[i])) continue;
    const auto [slope, information] = likelihood_.derivatives(i, scores[i]);
    slopes[index] += (1 - weight) * slope;
    term.information[index] += (1 - weight) * information;
    if (weight == 0) continue;
    slopes[index + 1] += weight * slope;
    term.information[index + 1] += weight * information;
  }

  std::vector<double> values(slopes.size());
  term.freedom = term.evidence = 0;
  for (size_t level = 0; level < values.size(); ++level) {
    const double information = term.information[level] /= noise_variance_;
    const double pull = slopes[level] / noise_variance_ + information * term.values[level];
    values[level] = pull * term.Variance(level);
    term.freedom += information * term.Variance(level);
    term.evidence += (pull * values[level] - std::log1p(information * term.prior_variance)) / 2;
  }
  Move(term, values, scores);
}

void AdditiveModel::Fit(double least_evidence) {
  constexpr double kLeastPriorVariance = 1e-12;
  UpdateWeights();
  for (int sweep = 0; sweep < kSweeps + kFinalSweeps; ++sweep) {
    UpdateNoise();
    for (AdditiveTerm& term : terms) {
      if (sweep == kSweeps && term.evidence < least_evidence) {
        Move(term, std::vector<double>(term.values.size()), scores_);
        term.freedom = 0;
      }
      if (sweep > 0 && term.freedom == 0) continue;
      Update(term, {}, scores_);
      const double squares =
          Eigen::VectorXd::Map(term.values.data(), std::ssize(term.values)).squaredNorm();
      if (term.freedom > 0) {
        term.prior_variance = std::max(squares / term.freedom, kLeastPriorVariance);
      }
    }
    UpdateWeights();
  }
}

std::vector<std::vector<double>> AdditiveModel::Refit(
    const std::vector<size_t>& chosen, const std::function<bool(size_t row)>& left_out) const {
  std::vector<bool> skipped(scores_.size());
  for (size_t i = 0; i < skipped.size(); ++i) skipped[i] = left_out(i);
  std::vector<double> scores = scores_;
  std::vector<AdditiveTerm> fresh;
  fresh.reserve(chosen.size());
  for (const size_t k : chosen) fresh.push_back(terms[k]);
  for (int sweep = 0; sweep < kFinalSweeps; ++sweep) {
    for (AdditiveTerm& term : fresh) Update(term, skipped, scores);
  }
  std::vector<std::vector<double>> values;
  values.reserve(fresh.size());
  for (AdditiveTerm& term : fresh) values.push_back(std::move(term.values));
  return values;
}

}  // namespace farpoint
