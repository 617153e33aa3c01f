#include "model/likelihood/likelihood.h"

#include <gmock/gmock.h>

#include <numbers>
#include <numeric>

#include "model/gp/normal.h"
#include "model/gp/ops.h"
#include "model/likelihood/errors.h"
#include "model/likelihood/log_link.h"
#include "tests/model/fixtures.h"

namespace farpoint::testing {
namespace {

using ::testing::Each;
using ::testing::Ge;

double Sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// The moments 0, 1 and 2 of a density, by the midpoint rule.
std::array<double, 3> Integrate(double from, double to,
                                const std::function<double(double)>& log_density) {
  constexpr int kSteps = 100'000;
  const double step = (to - from) / kSteps;
  std::array<double, 3> moments{};
  for (int i = 0; i < kSteps; ++i) {
    const double x = from + (i + 0.5) * step, mass = std::exp(log_density(x)) * step;
    for (int k = 0; k < 3; ++k) moments[k] += mass * std::pow(x, k);
  }
  return moments;
}

TEST(ErrorShapeTest, IsAStandardisedDensityWithItsQuantiles) {
  for (const ErrorShape& shape : {ErrorShape(0, 0), ErrorShape(0.6, 0.5), ErrorShape(-1, 0.2)}) {
    const auto log_density = [&](double error) { return shape.LogDensity(error); };
    EXPECT_THAT(Integrate(-80, 80, log_density),
                ::testing::Pointwise(::testing::DoubleNear(1e-4), {1.0, 0.0, 1.0}));
    EXPECT_NEAR(Integrate(-80, shape.FromNormal(1), log_density)[0], 0.841345, 1e-5);
  }
}

TEST(LogLinkTest, TheExpectationMatchesQuadratureAndItsGradientDifferences) {
  for (const double power : {1.0, 1.5}) {
    constexpr double kMean = 0.4, kVariance = 0.6, kRate = 2.5, kWeight = 3;
    double expected = 0;
    for (int i = -8000; i < 8000; ++i) {
      const double f = kMean + i * 1e-3, rate = std::exp(f);
      const double quasi =
          power == 1 ? kRate * f - rate : -2 * kRate / std::sqrt(rate) - 2 * std::sqrt(rate);
      expected += kWeight * quasi * std::exp(NormalLogDensity(f - kMean, kVariance)) * 1e-3;
    }
    Parameter mean = Parameter::Free(Scalar(kMean)),
              variance = Parameter::Positive(Scalar(kVariance));
    const auto objective = [&](Tape& tape) {
      return QuasiLogLikelihood(tape(mean), tape(variance), tape.Constant(Scalar(kRate)),
                                tape.Constant(Scalar(kWeight)), power);
    };
    Tape tape(Tape::Mode::kValues);
    EXPECT_NEAR(objective(tape).scalar(), expected, 1e-6);
    EXPECT_LT(GradientError({&mean, &variance}, objective), 1e-6);
  }
}

// A rate of 2 and an exposure of 1.5 at a scale of 1, with some doubt about f.
Predictions LogLinkAnswer(v1::TargetDistribution distribution) {
  auto model = std::make_shared<v1::Model>();
  model->mutable_schema()->set_distribution(distribution);
  model->mutable_scaling()->add_target_scale(1);
  model->mutable_dispersion()->set_level(1);
  model->mutable_dispersion()->set_spread(0.3);
  model->mutable_dispersion()->set_intercept(-1);
  model->mutable_dispersion()->set_rate_power(0.7);
  Latents f;
  f.Reset({nullptr, 1, 0}, 1);
  f.moments[0] = {.nonparametric = 0.06, .parametric = 0.03, .propagated = 0.01};
  f.predictions[0] = 2;
  f.exposures[0] = 1.5;
  Predictions out{.rows = 1, .model = model};
  for (auto* one :
       {&out.mean, &out.variance, &out.variance_parametric, &out.variance_nonparametric,
        &out.variance_propagated, &out.variance_noise, &out.location, &out.distributional_entropy})
    one->resize(1);
  EXPECT_TRUE(LikelihoodOf(model->schema()).Predict(*model, f, 0, 0, out));
  EXPECT_DOUBLE_EQ(out.mean[0], 3);
  EXPECT_NEAR(out.variance_nonparametric[0], 0.6 * 9 * std::expm1(0.1), 1e-12);
  EXPECT_NEAR(out.distributional_entropy[0], DistributionalEntropy(0.06), 1e-12);
  return out;
}

TEST(LogLinkTest, CountsHaveTheMomentsAndQuantilesOfTheirChances) {
  const Predictions out = LogLinkAnswer(v1::TARGET_DISTRIBUTION_COUNTS);
  const Likelihood& counts = LikelihoodOf(out.model->schema());
  std::array<double, 3> moments{};
  for (int y = 0; y < 300; ++y) {
    const double below = moments[0], chance = std::exp(counts.LogDensity(out, 0, y));
    for (int k = 0; k < 3; ++k) moments[k] += chance * std::pow(y, k);
    if (y > 15) continue;
    EXPECT_EQ(counts.TargetAt(out, 0, NormalQuantile(below + chance / 2)), y);
    EXPECT_NEAR(NormalCdf(counts.Nonconformity(out, 0, y)), below + chance / 2, chance / 2 + 1e-9);
  }
  EXPECT_THAT(moments,
              ::testing::Pointwise(::testing::DoubleNear(1e-8), {1.0, 3.0, 9 + out.variance[0]}));
  // A Poisson whose rate has the factors 1.3 and exp(0.1) in its second moment.
  EXPECT_NEAR(out.variance[0], 3 + 9 * (1.3 * std::exp(0.1) - 1), 1e-9);
}

TEST(LogLinkTest, AmountsHaveTheMomentsAndQuantilesOfTheirDensity) {
  const Predictions out = LogLinkAnswer(v1::TARGET_DISTRIBUTION_AMOUNTS);
  const Likelihood& amounts = LikelihoodOf(out.model->schema());
  const auto log_density = [&](double y) { return amounts.LogDensity(out, 0, y); };
  const double zero = std::exp(log_density(0));
  EXPECT_NEAR(zero, std::exp(-std::exp(-1) * std::pow(2, 0.7)), 1e-12);
  EXPECT_THAT(
      Integrate(0, 500, log_density),
      ::testing::Pointwise(::testing::DoubleNear(1e-4), {1 - zero, 3.0, 9 + out.variance[0]}));
  EXPECT_EQ(amounts.TargetAt(out, 0, NormalQuantile(0.99 * zero)), 0);
  const double high = amounts.TargetAt(out, 0, 1);
  EXPECT_NEAR(zero + Integrate(0, high, log_density)[0], 0.841345, 1e-5);
  EXPECT_NEAR(amounts.Nonconformity(out, 0, high), 1, 1e-9);
}

TEST(TargetScaleTest, ALogitIsUndoneAndHasItsSlope) {
  v1::Scaling scaling;
  scaling.add_target_centre(0);
  scaling.add_target_scale(1);
  v1::TargetTransform& transform = *scaling.add_target_transforms();
  transform.set_logit(true);
  transform.set_shift(1);
  transform.set_high(100);
  const TargetScale scale(scaling, 0);
  EXPECT_NEAR(scale.Standardise(80), std::log(81.0 / 21), 1e-12);
  for (const double y : {-3.0, 0.5, 60.0, 99.5, 120.0}) {
    EXPECT_NEAR(scale.Restore(scale.Standardise(y)), y, 1e-9);
    EXPECT_NEAR(scale.Slope(y), (scale.Standardise(y + 1e-6) - scale.Standardise(y)) / 1e-6, 1e-5);
  }
}

v1::Scaling Transformed(double power) {
  v1::Scaling scaling;
  scaling.add_target_centre(0.5);
  scaling.add_target_scale(2);
  v1::TargetTransform& transform = *scaling.add_target_transforms();
  transform.set_power(power);
  transform.set_low(0.001);
  transform.set_high(1000);
  return scaling;
}

TEST(TargetScaleTest, IsUndoneAndHasItsSlopeBeyondItsEndsToo) {
  for (const double power : {0.0, 0.5, 1.0}) {
    const v1::Scaling scaling = Transformed(power);
    const TargetScale scale(scaling, 0);
    for (const double y : {-3.0, 0.2, 40.0, 5000.0}) {
      EXPECT_NEAR(scale.Restore(scale.Standardise(y)), y, 1e-9);
      EXPECT_NEAR(
          (scale.Standardise(y + 1e-5) - scale.Standardise(y - 1e-5)) / 2e-5 / scale.Slope(y), 1,
          1e-5);
    }
  }
}

TEST(TargetScaleTest, ALogGivesTheLognormalsMoments) {
  const v1::Scaling scaling = Transformed(0);
  const TargetMoments y = MomentsOfTarget({scaling, 0}, {0, 0}, 0.1, 0.3);  // log y ~ N(0.7, 0.36)
  EXPECT_NEAR(y.mean, std::exp(0.7 + 0.18), 1e-8);
  EXPECT_NEAR(y.variance, std::expm1(0.36) * std::exp(1.4 + 0.36), 1e-5);
}

Dataset Amounts(size_t rows, uint64_t seed) {
  return Table(rows, seed, [](Random& random) {
    const double x = Normal(random);
    return std::vector{x, std::exp(x + 0.5 * Normal(random))};
  });
}

TEST(RegressionTest, AmountsGetALogAndStillAddUp) {
  const v1::Model model = QuickModel(Amounts(3000, 0));
  const Dataset fresh = Amounts(10'000, 1);
  const Predictions p = Ask(model, fresh, {.detail = true});
  EXPECT_EQ(model.scaling().target_transforms(0).power(), 0);
  EXPECT_THAT(p.lower, Each(Ge(0)));
  EXPECT_NEAR(Sum(p.mean) / Sum(fresh.targets.values), 1, 0.05);  // The medians would give 0.88.
  // A lognormal's mean log density is -E[log y] - ½ log(2πe σ²).
  EXPECT_NEAR(Score(fresh.schema, p, fresh.targets).log_likelihood, -0.726, 0.06);

  const auto [mass, first, second] = Integrate(
      0, 100 * p.mean[0], [&](double y) { return LikelihoodOf(fresh.schema).LogDensity(p, 0, y); });
  EXPECT_NEAR(mass, 1, 1e-3);
  EXPECT_NEAR(first / p.mean[0], 1, 0.05);
  EXPECT_NEAR((second - first * first) / p.variance[0], 1, 0.05);
  EXPECT_DOUBLE_EQ(p.variance[0], p.variance_parametric[0] + p.variance_nonparametric[0] +
                                      p.variance_propagated[0] + p.variance_noise[0]);

  EXPECT_DOUBLE_EQ(p.distributional_entropy[0],
                   0.5 * std::log(2 * std::numbers::pi * std::numbers::e * p.variance_latent[0]));
  EXPECT_EQ(ToColumns(fresh.schema, p).rbegin()[1].name, "error");
}

TEST(RegressionTest, TheTransformIsAsAsked) {
  const Dataset data = Amounts(300, 0);
  EXPECT_TRUE(QuickModel(data, {.steps = 1, .transform = v1::TRANSFORM_NONE})
                  .scaling()
                  .target_transforms()
                  .empty());
  EXPECT_EQ(QuickModel(data, {.steps = 1, .holdout = 0}).scaling().target_transforms(0).power(), 1);
  EXPECT_EQ(QuickModel(data, {.steps = 1, .holdout = 0, .transform = v1::TRANSFORM_LOG})
                .scaling()
                .target_transforms(0)
                .power(),
            0);
  const Dataset with_negatives = Table(50, 0, [](Random& random) {
    return std::vector{Normal(random), Normal(random)};
  });
  EXPECT_THAT(
      absl::StrCat(Train({with_negatives, {.transform = v1::TRANSFORM_LOG}}).status().message()),
      ::testing::HasSubstr("never negative"));
}

TEST(RegressionTest, ClaimsThatAreMostlyZeroGetNoNegativeBoundAndAddUp) {
  const auto claims = [](size_t rows, uint64_t seed) {
    return Table(rows, seed, [](Random& random) {
      const double x = random.Uniform(), size = 1000 * std::exp(0.7 * Normal(random));
      return std::vector{x, random.Uniform() < 0.05 + 0.3 * x ? size : 0};
    });
  };
  const Dataset seen = claims(5000, 0), fresh = claims(10'000, 1);
  const Predictions p = Ask(QuickModel(seen), fresh);
  EXPECT_THAT(p.lower, Each(Ge(0)));
  EXPECT_NEAR(Sum(p.mean) / (2 * Sum(seen.targets.values)), 1, 0.06);
  const Scores scores = Score(fresh.schema, p, fresh.targets);
  EXPECT_GT(scores.coverage, 0.93);
  EXPECT_LT(scores.rmse, 730);  // The true mean's is 675.
}

TEST(RegressionTest, CountsThatAreMostlyZeroAreCoveredWhereTheyAreLarge) {
  const auto counts = [](size_t rows, uint64_t seed, double from) {
    return Table(rows, seed, [=](Random& random) {
      const double x = std::lerp(from, 1, random.Uniform());
      double count = 0;  // Poisson: the arrivals before a time that grows steeply with x.
      for (double left = 3 * std::pow(x, 8); (left += std::log(random.Uniform())) > 0;) ++count;
      return std::vector{x, count};
    });
  };
  const Dataset large = counts(2000, 1, 0.92);
  const Predictions p = Ask(QuickModel(counts(4000, 0, 0)), large);
  EXPECT_GT(Score(large.schema, p, large.targets).coverage, 0.92);
  EXPECT_LT(Sum(p.upper) / 2000, 9);  // The true 97.5% point is about 5.5.
}

// The noise grows twenty times along x, and is exponential: all its long tail is above.
TEST(RegressionTest, IntervalsFollowTheNoiseAndItsSkew) {
  const auto table = [](size_t rows, uint64_t seed, double from, double to) {
    return Table(rows, seed, [=](Random& random) {
      const double x = std::lerp(from, to, random.Uniform());
      return std::vector{x, x - 9 - 0.1 * std::pow(20, x) * (1 + std::log(random.Uniform()))};
    });
  };
  for (const std::optional<int> memory : {std::optional(0), std::optional<int>()}) {
    const v1::Model model = QuickModel(table(8000, 0, 0, 1), {.memory = memory});
    for (const double x : {0.15, 0.85}) {
      const Dataset fresh = table(2000, 1, x - 0.05, x + 0.05);
      const Predictions p = Ask(model, fresh, {.interval_level = 0.9});
      const double deviation = 0.1 * std::pow(20, x) * 2000;
      EXPECT_NEAR(Score(fresh.schema, p, fresh.targets).coverage, 0.9, 0.07);
      EXPECT_NEAR((Sum(p.upper) - Sum(p.mean)) / deviation, 2.0, 0.5);    // -log 0.05 - 1
      EXPECT_NEAR((Sum(p.mean) - Sum(p.lower)) / deviation, 0.95, 0.25);  // 1 + log 0.95
    }
  }
}

TEST(RegressionTest, EachEndOfTheIntervalHasItsConformalRank) {
  const Dataset data = Amounts(300, 0), held_out = Amounts(99, 1);
  const v1::Model model = Train({data, {.inducing = 8, .steps = 50}, held_out}).value().model;
  const Predictions p = Ask(model, held_out, {.interval_level = 0.9});
  int below = 0, above = 0;
  for (size_t i = 0; i < 99; ++i) {
    below += held_out.targets[i][0] < p.lower[i] * (1 - 1e-9);
    above += held_out.targets[i][0] > p.upper[i] * (1 + 1e-9);
  }
  EXPECT_EQ(std::pair(below, above), std::pair(4, 4));  // ⌈0.95 (99 + 1)⌉ = 95 lie within each end.
}

TEST(RegressionTest, OneWildHeldOutTargetLeavesTheVarianceAlone) {
  Dataset data = RegressionData(1000);
  const auto variance = [&] {
    return Sum(
        Ask(QuickModel(data, {.split = v1::SPLIT_LAST, .plain = true}), RegressionData(100, 1))
            .variance);
  };
  const double clean = variance();
  data.targets[950][0] = 400;
  EXPECT_NEAR(variance() / clean, 1, 0.1);
}

TEST(ClassificationTest, ARareClassGetsItsShare) {
  const auto table = [](size_t rows, uint64_t seed) {
    Dataset data = Table(rows, seed, [](Random& random) {
      const double x = Normal(random), u = random.Uniform();
      return std::vector{x, u < 0.01 ? 2.0 : random.Uniform() < 1 / (1 + std::exp(-2 * x)) ? 1 : 0};
    });
    data.schema.set_task(v1::TASK_CLASSIFICATION);
    for (const char* label : {"no", "yes", "rare"}) data.schema.add_classes(label);
    return data;
  };
  const Dataset fresh = table(5000, 1);
  const Predictions p = Ask(QuickModel(table(8000, 0), {.steps = 800}), fresh);
  EXPECT_NEAR(Matrix::Map(p.probabilities.data(), 5000, 3).col(2).mean(), 0.01, 0.004);
  EXPECT_LT(Score(fresh.schema, p, fresh.targets).calibration_error, 0.03);
}

}  // namespace
}  // namespace farpoint::testing
