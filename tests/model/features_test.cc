#include <gmock/gmock.h>

#include <numeric>

#include "model/features/fit.h"
#include "model/features/target_encoding.h"
#include "model/features/training_set.h"
#include "model/gp/additive.h"
#include "model/gp/normal.h"
#include "tests/model/fixtures.h"

namespace farpoint::testing {
namespace {

constexpr double kDay = 86'400;

Indices All(const Dataset& data) {
  Indices rows(data.inputs.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

TEST(WarpTest, UndoesALognormalAndKeepsRising) {
  std::vector<double> sorted;
  sorted.reserve(5000);
  for (int i = 0; i < 5000; ++i) sorted.push_back(std::exp(NormalQuantile((i + 0.5) / 5000)));
  const v1::PiecewiseLinear warp = NormalScores(sorted, NormalQuantile(1 - 0.5 / 5000));
  for (const double z : {-3.0, -1.0, 0.0, 0.5, 3.0})
    EXPECT_NEAR(Extrapolate(warp, std::exp(z)), z, 0.04);
  EXPECT_GT(Extrapolate(warp, 1e6), Extrapolate(warp, 1e5) + 1);
  EXPECT_LT(Extrapolate(warp, -1), -10);
}

// Random effects of variance 0.25 and unit noise: with n rows, a level's mean shrinks by n / (n +
// 4).
TEST(AdditiveModelTest, ShrinksAsTheRandomEffectsModelAndDropsAnIdleTerm) {
  constexpr size_t kLevels = 2000, kRowsEach = 4;
  Random random(0);
  const Matrix effects = 0.5 * random.Normal(kLevels, 1), x = random.Normal(kLevels * kRowsEach, 1);
  std::vector<double> y, means(kLevels);
  std::vector<AdditiveTerm> terms = {AdditiveTerm(kLevels), AdditiveTerm(50)};
  for (Index i = 0; i < x.rows(); ++i) {
    const size_t level = i % kLevels;
    y.push_back(3 * x(i, 0) + effects(level, 0) + Normal(random));
    means[level] += (y.back() - 3 * x(i, 0)) / kRowsEach;
    terms[0].AddRow({level});
    terms[1].AddRow({random.Below(50)});
  }
  AdditiveModel model(x, RowLikelihood::LeastSquares(y), terms);
  model.Fit(3);
  EXPECT_NEAR(model.weights()(0, 0), 3, 0.05);
  EXPECT_NEAR(model.terms[0].prior_variance, 0.25, 0.05);
  for (size_t level = 0; level < 20; ++level)
    EXPECT_NEAR(model.terms[0].values[level], means[level] / 2, 0.1);
  EXPECT_THAT(model.terms[1].values, ::testing::Each(0));
}

// Shops of all sizes, each with an effect of deviation 1, under noise of 0.2.
Dataset Shops(size_t rows, uint64_t seed) {
  const Matrix effects = Random(5).Normal(1500, 1);
  Dataset data = Table(rows, seed, [&](Random& random) {
    const double shop = std::floor(1500 * std::pow(random.Uniform(), 2)), x = Normal(random);
    return std::vector{shop, x, effects(static_cast<Index>(shop), 0) + x + 0.2 * Normal(random)};
  });
  MakeCategories(data, 0, 1500);
  return data;
}

TEST(EffectsTest, ManyCategoriesCostFewInputsAndRareOnesGetWiderIntervals) {
  const v1::Model model = QuickModel(Shops(6000, 0));
  EXPECT_LT(model.scaling().input_centre_size(), 15);
  Dataset fresh = Shops(2000, 1);
  const Scores scores = ScoreOn(model, fresh);
  EXPECT_LT(scores.rmse, 0.45);
  EXPECT_NEAR(scores.coverage, 0.95, 0.035);

  fresh.inputs[0][0] = 0;
  fresh.inputs[1][0] = kUnseen;
  const Predictions p = Ask(model, Subset(fresh, {0, 1}));
  EXPECT_LT(p.variance[0], 0.1);
  EXPECT_NEAR(p.variance[1], 1.04, 0.6);
}

TEST(EffectsTest, ATrainingRowNeverSeesItsOwnTarget) {
  Dataset data = Shops(3000, 0);
  const Indices rows = All(data);
  const auto own_effect = [&] {
    v1::Scaling scaling = FitScaling(data, rows, {}).value();
    EXPECT_TRUE(FitTargetEncodings(data, rows, scaling).ok());
    const TrainingSet set(data, rows, scaling);
    const v1::Tensor& values = scaling.features(0).effects(0).values();
    const int shop = static_cast<int>(data.inputs[0][0]);
    return std::pair(values.values(set.Fold(0) * values.columns() + shop), values.values(shop));
  };
  data.inputs[0][0] = data.inputs[1][0] = data.inputs[2][0] = 1400;
  const auto [cross_fitted, full] = own_effect();
  data.targets[0][0] += 3;
  EXPECT_NEAR(own_effect().first, cross_fitted, 0.02);
  EXPECT_GT(own_effect().second, full + 0.2);
}

TEST(TimestampTest, WeekendsAreLearnedInLocalTimeAndHoldInLaterMonths) {
  constexpr int kOffset = -8 * 3600;
  const auto table = [](size_t rows, double first_day) {
    double time = first_day * kDay;
    Dataset data = Table(rows, 0, [&](Random& random) {
      time += 173 * 60;
      const int weekday = static_cast<int>((time + kOffset) / kDay + 3) % 7;  // From Monday.
      return std::vector{time, 3.0 * (weekday > 4) + 0.2 * Normal(random)};
    });
    data.schema.mutable_features(0)->set_kind(v1::FEATURE_KIND_TIMESTAMP);
    data.schema.mutable_features(0)->set_utc_offset_seconds(kOffset);
    return data;
  };
  const v1::Model model = QuickModel(table(2000, 19'000));
  EXPECT_THAT(model.scaling().features(0).timestamp().periods(),
              ::testing::ElementsAre(kDay, 7 * kDay));
  EXPECT_LT(ScoreOn(model, table(500, 19'400)).rmse, 0.25);
}

// x1 matters, and x2 tells `tell` of it.
Dataset Sensors(size_t rows, uint64_t seed, double tell) {
  return Table(rows, seed, [=](Random& random) {
    const double x = Normal(random), other = tell * x + std::sqrt(1 - tell * tell) * Normal(random);
    return std::vector{x, other, Normal(random), 3 * x + 0.2 * Normal(random)};
  });
}

TEST(GapTest, WidensTheIntervalByWhatTheOtherInputsCannotTell) {
  for (const double tell : {0.0, 0.9}) {
    const v1::Model model = QuickModel(Sensors(2000, 0, tell));
    const Rows rows{3, {kMissing, 0, 0, 0, 0, kMissing, kMissing, kMissing, 0}};
    const Dataset gaps{model.schema(), rows};
    EXPECT_THAT(Ask(model, gaps).error, ::testing::Each(::testing::HasSubstr("allow_missing")));
    const Predictions p = Ask(model, gaps, {.allow_missing = true});
    EXPECT_NEAR(std::sqrt(p.variance[0]), 3 * std::sqrt(1 - tell * tell), 0.25);
    EXPECT_NEAR(std::sqrt(p.variance[1]), 0.2, 0.05);
    EXPECT_NEAR(std::sqrt(p.variance[2]), 3, 0.4);
  }
}

TEST(GapTest, OneThatTellsSomethingIsLearned) {
  const auto table = [](size_t rows, uint64_t seed) {
    Dataset data = Table(rows, seed, [](Random& random) {
      const double x = random.Uniform() < 0.2 ? kMissing : Normal(random);
      return std::vector{x, Normal(random), (std::isnan(x) ? 10 : x) + 0.2 * Normal(random)};
    });
    data.schema.mutable_features(0)->set_may_be_missing(true);
    return data;
  };
  EXPECT_LT(ScoreOn(QuickModel(table(1500, 0)), table(1000, 1)).rmse, 0.25);
}

TEST(EncoderTest, ASentinelIsAGapAndARisingCalendarIsNothing) {
  Dataset data = Sensors(200, 0, 0.9);
  data.schema.mutable_features(0)->add_stand_ins(-999);
  data.schema.mutable_features(2)->set_calendar(v1::CALENDAR_RISING);
  const Indices rows = All(data);
  v1::Scaling scaling = FitScaling(data, rows, {}).value();
  ASSERT_TRUE(FitImputation(data, rows, scaling).ok());
  const Encoder encoder(data.schema, scaling);
  ASSERT_EQ(encoder.inputs(), 2);
  std::vector<double> inputs(2);
  const Encoder::Outcome outcome = encoder.Encode(std::vector{-999.0, 2.0, kMissing}, inputs);
  EXPECT_EQ(std::tuple(outcome.imputed, outcome.forbidden_gap, outcome.empty),
            std::tuple(1, -1, false));
  EXPECT_NEAR(inputs[0], 0.9 * inputs[1], 0.1);
}

}  // namespace
}  // namespace farpoint::testing
