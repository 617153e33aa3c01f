// What counts and amounts share: E[y] = exposure exp(f), so a mean is positive and effects
// multiply. The network is trained under Tweedie's quasi-likelihood, which needs only that the
// variance goes with a power of the mean, and so estimates the mean whatever the distribution.
#pragma once

#include <array>

#include "model/likelihood/likelihood.h"

namespace farpoint {

// What a row's distribution follows from.
struct RateMoments {
  double rate, exposure;
  double mean;   // Of y.
  double doubt;  // The variance of f.
};

// One row's distribution, as its answer holds it.
struct TargetSummary {
  double mean, variance;
  double positive;  // The chance that it is above 0, where the other two do not settle that.
};

class LogLink : public Likelihood {
 public:
  const Traits& traits() const override { return traits_; }
  void Initialise(const TrainingSet& set, const Indices& rows, v1::Model& model) const override;
  Var Expectation(const Network& network, const Moments& f, const Matrix& y, const Matrix& weights,
                  const Draws&) const override;
  void Summarise(const FastMoments& last, size_t row, size_t at, Latents& f,
                 simd::Buffer<double>&) const override;
  Matrix Residuals(const LabelledLatents& rows) const override;
  Matrix Offsets(const LabelledLatents& rows) const override;
  std::string Refine(const LabelledLatents& training, const LabelledLatents& validation,
                     v1::Model& model) const override;
  bool Predict(const v1::Model& model, const Latents& f, size_t row, size_t at,
               Predictions& out) const override;
  ExplainedOutput ExplainedOutputOf(const Predictions& answers, size_t at) const override;
  double InTargetUnits(const v1::Model& model, double rate) const override;
  double LogDensity(const Predictions& answers, size_t i, double y) const override;
  double Nonconformity(const Predictions& answers, size_t i, double y) const override;
  double TargetAt(const Predictions& answers, size_t i, double score) const override;
  std::vector<std::string_view> ScoreNames(const v1::Schema&) const override;

 protected:
  // The variance is in proportion to mean^`power`, which is from 1 to below 2.
  LogLink(double power, const char* description) : power_(power), description_(description) {}

 private:
  // For a mean above 0.
  virtual TargetSummary Summary(const v1::Dispersion& dispersion, const RateMoments& row) const = 0;
  virtual double LogDensityOf(const TargetSummary& target, double y) const = 0;
  // The chances of a value below y, and of one up to y.
  virtual std::array<double, 2> Cumulative(const TargetSummary& target, double y) const = 0;
  // The least value up to which there is a chance of `share`.
  virtual double QuantileOf(const TargetSummary& target, double share) const = 0;

  void FitDispersion(const std::vector<const LabelledLatents*>& parts, v1::Model& model) const;

  Traits traits_{.task = "regression", .initial_deviation = 0.3};
  double power_;
  const char* description_;
};

// Σ w E[∫ (y - μ) / μ^power dμ] up to μ = exp(f), in closed form, for N x 1 moments of f.
Var QuasiLogLikelihood(Var mean, Var variance, Var rates, Var weights, double power);

}  // namespace farpoint
