#include "model/features/target_encoding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "model/features/fit.h"
#include "model/features/level.h"
#include "model/features/training_set.h"
#include "model/gp/additive.h"
#include "model/gp/tensors.h"

namespace farpoint {
namespace {

constexpr int kFolds = 5;
constexpr size_t kMostResponses = 8;
constexpr size_t kMostValues = size_t{1} << 24;  // Rows times inputs; a larger table is sampled.
// A term is kept if it raises the log marginal likelihood by this much.
constexpr double kLeastEvidence = 3;
// A number's effect is a line through this many quantiles, plus a value for each level if it has
// few enough levels to repeat.
constexpr size_t kSmoothKnots = 9, kMostLevels = 4096, kLeastRepeats = 3;
// Past this many levels, an effect is cross-fitted, and a category's comes with its own doubt.
constexpr size_t kManyLevels = 30;

// The targets, as numbers that an additive model can fit: a standardised target each, or the 0 and
// 1 of a class against the rest.
struct Responses {
  std::vector<std::vector<double>> columns;
  std::function<RowLikelihood(const std::vector<double>& y)> likelihood;
};

// Two classes need one column. Of many, the commonest get one.
Responses ResponsesOf(const TrainingSet& set, const Indices& rows) {
  const Matrix y = set.Targets(rows);
  const int classes = set.data().schema.classes_size();
  Responses responses{{}, classes > 0 ? RowLikelihood::Logistic : RowLikelihood::LeastSquares};
  if (HasLogLink(set.data().schema)) {
    responses.likelihood = [weights = set.Weights(rows)](const std::vector<double>& rates) {
      return RowLikelihood::LogLinear(rates, weights);
    };
  }
  for (Index t = 0; classes == 0 && t < y.cols(); ++t) {
    responses.columns.emplace_back(y.col(t).begin(), y.col(t).end());
  }
  std::vector<int> counts(classes), commonest(classes);
  for (Index i = 0; classes > 0 && i < y.rows(); ++i) ++counts[static_cast<size_t>(y(i, 0))];
  std::iota(commonest.begin(), commonest.end(), 0);
  std::ranges::stable_sort(commonest, std::greater(), [&](int c) { return counts[c]; });
  commonest.resize(std::min(commonest.size(), kMostResponses));
  if (classes == 2) commonest = {1};
  for (const int c : commonest) {
    std::vector<double>& column = responses.columns.emplace_back();
    for (const double label : y.col(0)) column.push_back(label == c);
  }
  return responses;
}

// One factor of one feature, which becomes one effect if any of its terms is kept.
struct Factor {
  int feature, index;
  std::vector<std::vector<double>> knots;  // For each of its terms; empty for categories.
  size_t first_term;
};

class TargetEncoder {
 public:
  TargetEncoder(const TrainingSet& set, const Indices& rows, bool all_factors)
      : set_(set), rows_(rows), x_(set.Inputs(rows)) {
    const v1::Schema& schema = set.data().schema;
    // The level of a series comes first, or slow inputs would be credited with its wandering.
    if (schema.in_time_order()) terms_.push_back(LevelTerm(set.data(), rows).second);
    for (int j = 0; j < schema.features_size(); ++j) {
      const v1::FeatureEncoding& encoding = set.encoder().encoding(j);
      if (encoding.kind_case() == v1::FeatureEncoding::KIND_NOT_SET) continue;
      const int categories = schema.features(j).categories_size();
      if (categories > encoding.category().indicators_size() + 1 ||
          (all_factors && categories > 2)) {
        AddCategories(j, categories);
      }
      if (categories > 0 || !all_factors || schema.embedding()) continue;
      for (int k = 0; k < KindOf(schema.features(j)).factors(); ++k) AddNumbers(j, k);
    }
  }

  void Fit(const RowLikelihood& likelihood, v1::Scaling& scaling) const {
    if (factors_.empty()) return;
    AdditiveModel model(x_, likelihood, terms_);
    model.Fit(kLeastEvidence);

    // For each fold, from 0 for all rows: each term's values.
    std::vector<std::vector<std::vector<double>>> values(1);
    std::vector<size_t> leaky;
    for (size_t k = 0; k < terms_.size(); ++k) {
      values[0].push_back(model.terms[k].values);
      if (model.terms[k].freedom > 0 && values[0][k].size() > kManyLevels) leaky.push_back(k);
    }
    for (int fold = 1; !leaky.empty() && fold <= kFolds; ++fold) {
      auto refitted = model.Refit(leaky, [&](size_t i) { return set_.Fold(rows_[i]) == fold; });
      values.push_back(values[0]);
      for (size_t k = 0; k < leaky.size(); ++k) values[fold][leaky[k]] = std::move(refitted[k]);
    }
    for (const Factor& factor : factors_) {
      AddEncoding(factor, model, values, *scaling.mutable_features(factor.feature));
    }
  }

 private:
  // The linear part leaves the indicators to the term, which shrinks them by what the data shows.
  void AddCategories(int j, int categories) {
    const Encoder& encoder = set_.encoder();
    x_.middleCols(encoder.first_input(j), encoder.encoding(j).category().indicators_size())
        .setZero();
    factors_.push_back({j, 0, {{}}, terms_.size()});
    AdditiveTerm& term = terms_.emplace_back(categories);
    for (const size_t row : rows_) {
      const double value = set_.data().inputs[row][j];
      value >= 0 ? term.AddRow({static_cast<size_t>(value)}) : term.SkipRow();
    }
  }

  void AddNumbers(int j, int k) {
    const Encoded encoded{set_.data().schema.features(j), set_.encoder().encoding(j)};
    std::vector<double> levels;
    for (const size_t row : rows_) {
      const double value = set_.data().inputs[row][j];
      levels.push_back(set_.encoder().IsGap(j, value)
                           ? kMissing
                           : KindOf(encoded.feature).Factor(encoded, k, value));
    }
    std::vector<double> sorted = levels;
    std::erase_if(sorted, [](double level) { return std::isnan(level); });
    std::ranges::sort(sorted);
    std::vector<double> distinct = sorted;
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    if (distinct.size() <= 2) return;

    Factor& factor = factors_.emplace_back(Factor{j, k, {}, terms_.size()});
    if (distinct.size() > 2 * kSmoothKnots) {
      factor.knots.push_back(QuantileKnots(sorted, kSmoothKnots));
    }
    if (distinct.size() <= kMostLevels &&
        distinct.size() <= IndependentRows(levels) / kLeastRepeats) {
      factor.knots.push_back(std::move(distinct));
    }
    for (const std::vector<double>& knots : factor.knots) {
      AdditiveTerm& term = terms_.emplace_back(knots.size());
      for (const double level : levels) {
        std::isnan(level) ? term.SkipRow() : term.AddRow(Locate(knots, level));
      }
    }
  }

  // A patient's weight repeats in every visit, and is no more a level for that.
  size_t IndependentRows(const std::vector<double>& levels) const {
    absl::flat_hash_set<std::pair<size_t, double>> seen;
    for (size_t i = 0; i < levels.size(); ++i) {
      if (!std::isnan(levels[i])) seen.emplace(set_.folds().Unit(rows_[i]), levels[i]);
    }
    return seen.size();
  }

  // The sum of a factor's terms, at the levels of the finest that was kept.
  static void AddEncoding(const Factor& factor, const AdditiveModel& model,
                          const std::vector<std::vector<std::vector<double>>>& values,
                          v1::FeatureEncoding& encoding) {
    size_t kept = factor.knots.size();
    while (kept > 0 && model.terms[factor.first_term + kept - 1].freedom == 0) --kept;
    if (kept == 0) return;
    const AdditiveTerm& finest = model.terms[factor.first_term + kept - 1];
    const std::vector<double>& levels = factor.knots[kept - 1];
    const bool many = finest.values.size() > kManyLevels;
    Matrix table = Matrix::Zero(many ? values.size() : 1, std::ssize(finest.values));
    for (Index fold = 0; fold < table.rows(); ++fold) {
      for (size_t k = 0; k < kept; ++k) {
        for (Index i = 0; i < table.cols(); ++i) {
          const Place place =
              levels.empty() ? Place{static_cast<size_t>(i)} : Locate(factor.knots[k], levels[i]);
          table(fold, i) += place.Of(values[fold][factor.first_term + k].data());
        }
      }
    }
    v1::TargetEncoding& effect = *encoding.add_effects();
    effect.set_factor(factor.index);
    effect.mutable_levels()->Assign(levels.begin(), levels.end());
    Store(table, effect.mutable_values());
    if (many && levels.empty() && encoding.effects_size() == 1)
      AddPosteriorDeviation(finest, table, encoding);
  }

  // Each category's posterior deviation, from which the model learns to widen the intervals of rare
  // and new ones. A fold that has no row of a category knows as little as of a new one.
  static void AddPosteriorDeviation(const AdditiveTerm& term, Matrix table,
                                    v1::FeatureEncoding& encoding) {
    for (Index i = 0; i < table.cols(); ++i) {
      for (double& value : table.col(i)) {
        value = std::sqrt(value == 0 ? term.prior_variance : term.Variance(i));
      }
    }
    v1::TargetEncoding& doubt = *encoding.add_effects();
    Store(table, doubt.mutable_values());
    doubt.set_elsewhere(std::sqrt(term.prior_variance));
  }

  const TrainingSet& set_;
  const Indices& rows_;
  Matrix x_;
  std::vector<Factor> factors_;
  std::vector<AdditiveTerm> terms_;
};

Indices Sample(const TrainingSet& set) {
  Random random(0);
  return set.Choose(kMostValues / (set.encoder().inputs() + set.data().inputs.width), random);
}

}  // namespace

absl::Status FitTargetEncodings(const Dataset& data, const Indices& rows, v1::Scaling& scaling) {
  scaling.set_folds(kFolds);

  const v1::Scaling before = scaling;
  const TrainingSet set(data, rows, before);
  const Indices sample = Sample(set);
  Responses responses = ResponsesOf(set, sample);
  responses.columns.resize(std::min(responses.columns.size(), kMostResponses));
  // With several responses, an effect of everything on each would swamp the inputs.
  const bool room = 3 * set.encoder().inputs() <= kMaxInputs;
  const TargetEncoder fitter(set, sample, responses.columns.size() == 1 && room);
  for (const std::vector<double>& y : responses.columns) {
    fitter.Fit(responses.likelihood(y), scaling);
  }
  return Standardise(data, rows, scaling);
}

void DropFolds(v1::Scaling& scaling) {
  scaling.clear_folds();

  for (v1::FeatureEncoding& encoding : *scaling.mutable_features()) {
    for (v1::TargetEncoding& effect : *encoding.mutable_effects()) {
      effect.mutable_values()->set_rows(1);
      effect.mutable_values()->mutable_values()->Truncate(effect.values().columns());
    }
  }
}

Matrix LinearResiduals(const TrainingSet& set, const Indices& rows) {
  const Responses responses = ResponsesOf(set, rows);
  const Matrix x = set.Inputs(rows);
  Matrix residuals(x.rows(), responses.columns.size());
  for (Index p = 0; p < residuals.cols(); ++p) {
    const RowLikelihood likelihood = responses.likelihood(responses.columns[p]);
    AdditiveModel model(x, likelihood, {});
    model.Fit(0);
    for (Index i = 0; i < x.rows(); ++i)
      residuals(i, p) = likelihood.derivatives(i, model.scores()[i]).slope;
  }
  return residuals;
}

double UnexplainedRates(const TrainingSet& set) {
  const Indices sample = Sample(set);
  const Responses responses = ResponsesOf(set, sample);
  const Matrix x = set.Inputs(sample), weights = set.Weights(sample);
  const std::vector<double>& y = responses.columns[0];
  AdditiveModel model(x, responses.likelihood(y), {});
  model.Fit(0);
  double squares = 0;
  for (Index i = 0; i < x.rows(); ++i)
    squares += weights(i, 0) * std::pow(y[i] - std::exp(model.scores()[i]), 2);
  return squares / x.rows();
}

Matrix FitLinearMean(const Dataset& data, const Indices& rows, const v1::Scaling& scaling) {
  const TrainingSet set(data, rows, scaling);
  const Indices sample = Sample(set);
  const Responses responses = ResponsesOf(set, sample);
  const Matrix x = set.Inputs(sample);
  Matrix mean(x.cols() + 1, responses.columns.size());
  for (Index p = 0; p < mean.cols(); ++p) {
    AdditiveModel model(x, responses.likelihood(responses.columns[p]), {});
    model.Fit(0);
    mean.col(p) = model.weights();
  }
  return mean;
}

}  // namespace farpoint
