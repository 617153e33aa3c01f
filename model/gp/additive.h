// Additive models, fitted by backfitting (Hastie and Tibshirani, 1990):
//
//   score(row) = [x, 1] β + Σ_terms values[the row's place among the term's levels]
//
// Each term's values have a prior N(0, τ²), whose τ² comes from the data (MacKay, 1992), so that a
// term which explains nothing shrinks to nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "model/gp/matrix.h"
#include "model/gp/piecewise.h"

namespace farpoint {

// The log-likelihood of the rows, by its derivatives in a row's score.
struct RowLikelihood {
  struct Derivatives {
    double slope, information;  // The first, and minus the second.
  };
  std::function<Derivatives(size_t row, double score)> derivatives;
  // Least squares: the information is 1, and the noise variance is estimated.
  bool least_squares = false;

  // All keep a reference to `y`.
  static RowLikelihood LeastSquares(const std::vector<double>& y);
  static RowLikelihood Logistic(const std::vector<double>& y);
  // Quasi-Poisson, for rates `y` of mean 1 and their N x 1 weights.
  static RowLikelihood LogLinear(const std::vector<double>& y, const Matrix& weights);
};

class AdditiveTerm {
 public:
  explicit AdditiveTerm(size_t levels) : values(levels), information(levels) {}

  // Each row in turn has a place among the levels, or none.
  void AddRow(Place place) {
    rows_.push_back({static_cast<int32_t>(place.index), static_cast<float>(place.weight)});
  }
  void SkipRow() { rows_.push_back({-1, 0}); }

  // The posterior variance of a level's value.
  double Variance(size_t level) const { return 1 / (information[level] + 1 / prior_variance); }

  std::vector<double> values, information;  // For each level.
  double prior_variance = 0.05;             // τ²
  double freedom = 0;                       // The effective number of its parameters.
  double evidence = 0;  // The log marginal likelihood that it adds, given the other terms.

 private:
  friend class AdditiveModel;
  struct Row {
    int32_t index;
    float weight;
  };
  std::vector<Row> rows_;
};

class AdditiveModel {
 public:
  // `x` is N x D, where D may be 0. It must outlive the model.
  AdditiveModel(const Matrix& x, RowLikelihood likelihood, std::vector<AdditiveTerm> all_terms);

  // Fits all, then drops the terms whose evidence is below `least_evidence` and refits the rest.
  void Fit(double least_evidence);

  // The values of the `chosen` terms, had they never seen the rows for which `left_out` holds.
  std::vector<std::vector<double>> Refit(const std::vector<size_t>& chosen,
                                         const std::function<bool(size_t row)>& left_out) const;

  const Matrix& weights() const { return weights_; }  // β, (D + 1) x 1

  const std::vector<double>& scores() const { return scores_; }

  std::vector<AdditiveTerm> terms;  // A dropped term has a freedom of 0, and values of 0.

 private:
  void UpdateWeights();
  void UpdateNoise();
  void Update(AdditiveTerm& term, const std::vector<bool>& left_out,
              std::vector<double>& scores) const;
  static void Move(AdditiveTerm& term, const std::vector<double>& to, std::vector<double>& scores);

  const Matrix& x_;
  RowLikelihood likelihood_;
  Matrix weights_, gram_;
  std::vector<double> scores_;
  double noise_variance_ = 1;
};

}  // namespace farpoint
