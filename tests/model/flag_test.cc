#include <gmock/gmock.h>

#include "farpoint/predictor.h"
#include "model/calibration/calibrate.h"
#include "model/calibration/conformal.h"
#include "model/calibration/intervals.h"
#include "model/calibration/training_rows.h"
#include "model/likelihood/gaussian.h"
#include "tests/model/fixtures.h"

namespace farpoint::testing {
namespace {

using ::testing::HasSubstr;

double Mean(const std::vector<double>& values) {
  return Eigen::ArrayXd::Map(values.data(), std::ssize(values)).mean();
}

// Three standard deviations of a share of `rows`, under a calibration on `held_out`.
double Band(double rate, double held_out, double rows) {
  return 3 * std::sqrt(rate * (1 - rate) * (1 / held_out + 1 / rows));
}

TEST(ConformalTest, PValueCountsTiesAgainstTheRow) {
  v1::Calibration calibration;
  for (const double score : {1, 2, 2, 3}) calibration.add_ood_scores(score);
  EXPECT_EQ(PValue(calibration, 0), 1);
  EXPECT_EQ(PValue(calibration, 2), 0.8);
  EXPECT_EQ(PValue(calibration, 4), 0.2);
  EXPECT_TRUE(CheckRate(0.01, 99).ok());
  EXPECT_FALSE(CheckRate(0.01, 98).ok());
}

TEST(ConformalTest, IntervalsAreGaussianWithoutHeldOutRows) {
  EXPECT_NEAR(IntervalWidth({}, 0, 0.95), 1.959963985, 1e-8);
  EXPECT_NEAR(IntervalWidth({}, 0, 0.999999), 4.891638476, 1e-6);
}

TEST(FlagTest, RatesAndCoverageAreAsPromised) {
  const auto predictor = Predictor::Create(TinyModel(RegressionData(20'000))).value();
  const Dataset fresh = RegressionData(10'000, 1);
  for (const double rate : {0.01, 0.05, 0.3}) {
    const Predictions p =
        predictor->Predict(fresh.inputs, {.false_alarm_rate = rate, .interval_level = 1 - rate})
            .value();
    const Scores scores = Score(fresh.schema, p, fresh.targets);
    EXPECT_NEAR(scores.flagged_rate, rate, Band(rate, 2000, 10'000));
    EXPECT_NEAR(scores.coverage, 1 - rate, Band(rate, 2000, 10'000));
  }
}

TEST(FlagTest, CatchesABrokenRelationAndKeepsRising) {
  const auto predictor = Predictor::Create(TinyModel(RegressionData(1000))).value();
  // Each value is ordinary, but x3 should be near x2 - x1.
  const Rows rows{3, {1, 0, -1, 1, 0, 1, 10, 0, 0, 1e3, 0, 0, 1e6, 0, 0}};
  const Predictions p = predictor->Predict(rows).value();
  EXPECT_THAT(p.is_ood, ::testing::ElementsAre(0, 1, 1, 1, 1));
  EXPECT_TRUE(std::ranges::is_sorted(p.ood_score, std::less_equal()));
}

TEST(FlagTest, BlamesTheSpikedColumn) {
  const auto predictor = Predictor::Create(TinyModel(RegressionData(1000))).value();
  Dataset spiked = RegressionData(90, 1);
  for (size_t i = 0; i < 90; ++i) spiked.inputs[i][i % 3] += i % 2 == 0 ? 8 : -8;
  const Predictions p = predictor->Predict(spiked.inputs, {.explain = 5}).value();
  ASSERT_EQ(p.blamed, 3);
  for (size_t i = 0; i < 90; ++i) EXPECT_EQ(p.ood_features[3 * i], i % 3);
}

TEST(FlagTest, AnUnseenCategoryIsFlaggedAndBlamed) {
  const auto predictor = Predictor::Create(TinyModel(ClassificationData(700))).value();
  const Predictions p = predictor->Predict({3, {0, 0, 1, 0, 0, kUnseen}}, {.explain = 1}).value();
  EXPECT_THAT(p.error, ::testing::Each(""));
  EXPECT_THAT(p.is_ood, ::testing::ElementsAre(0, 1));
  EXPECT_EQ(p.ood_features[1], 2);
}

TEST(FlagTest, RareCategoriesDoNotHideAFaultInTheNumbers) {
  const auto with_long_tail = [](size_t rows, uint64_t seed) {
    const Matrix x = Random(seed).Normal(static_cast<Index>(rows), 3);
    Dataset data = RegressionData(rows, seed);
    for (int c = 0; c < 100; ++c) data.schema.mutable_features(2)->add_categories(absl::StrCat(c));
    data.inputs.values.assign(x.data(), x.data() + x.size());
    for (size_t i = 0; i < rows; ++i) data.inputs[i][2] = i % 8 == 0 ? i / 8 % 100 : i % 2;
    return data;
  };
  const auto predictor = Predictor::Create(TinyModel(with_long_tail(2400, 0))).value();
  Dataset faulty = with_long_tail(400, 1);
  for (size_t i = 0; i < 400; ++i) faulty.inputs[i][0] = 7;
  EXPECT_GT(Mean(predictor->Predict(faulty.inputs).value().is_ood), 0.95);
}

TEST(FlagTest, ARowOfNothingButGapsIsFlagged) {
  Dataset data = RegressionData(1000);
  for (v1::Feature& feature : *data.schema.mutable_features()) feature.set_may_be_missing(true);
  for (size_t i = 0; i < 1000; i += 4) std::ranges::fill(data.inputs[i], kMissing);
  const auto predictor = Predictor::Create(TinyModel(data)).value();
  const Rows rows{3, {kMissing, kMissing, kMissing, 0, kMissing, kMissing, 10, 0, 0}};
  EXPECT_THAT(predictor->Predict(rows).value().is_ood, ::testing::ElementsAre(1, 0, 1));
}

TEST(FlagTest, RecalibrationNoticesTrainingRowsAndTooFewTargets) {
  Dataset data = RegressionData(1000);
  const auto predictor = Predictor::Create(TinyModel(data)).value();
  const auto calibrate = [&] {
    return Calibrate(predictor->model(), data, predictor->Predict(data.inputs).value(), {}).value();
  };
  data.inputs[0][0] += 0.1;  // No longer the same file.
  EXPECT_THAT(WarnOfTrainingRows(predictor->model(), data),
              ::testing::ElementsAre(HasSubstr("like the training rows")));
  data = RegressionData(1000, 1);
  std::fill(data.targets.values.begin() + 3, data.targets.values.end(), kMissing);
  EXPECT_THAT(calibrate().notes, ::testing::ElementsAre(HasSubstr("a target in 3 rows")));
  EXPECT_EQ(calibrate().calibration.residuals().columns(), 150);
}

TEST(FlagTest, AnImputedRowStillLooksOrdinary) {
  const auto predictor = Predictor::Create(TinyModel(RegressionData(1000))).value();
  Dataset gaps = RegressionData(500, 1);
  for (size_t i = 0; i < 500; ++i) gaps.inputs[i][2] = kMissing;
  EXPECT_LT(Mean(predictor->Predict(gaps.inputs).value().is_ood), 0.02);
}

TEST(FlagTest, TheEntropyScoreIsThePapersMeasure) {
  const TrainOptions options{.inducing = 8, .steps = 20, .ood_score = v1::OOD_SCORE_KIND_ENTROPY};
  const auto predictor = Predictor::Create(Train({RegressionData(200), options})->model).value();
  const Predictions p = predictor->Predict(RegressionData(20, 1).inputs).value();
  EXPECT_EQ(p.ood_score, p.distributional_entropy);
}

TEST(FlagTest, FewRowsRaiseTheDefaultRateButRefuseAChosenOne) {
  const auto predictor = Predictor::Create(TinyModel(RegressionData(200))).value();
  EXPECT_EQ(predictor->summary().false_alarm_rate(), 1.0 / 31);
  const auto calibrate = [&](size_t rows, std::optional<double> rate) {
    const Dataset data = RegressionData(rows, 1);
    return Calibrate(predictor->model(), data, predictor->Predict(data.inputs).value(), rate);
  };
  const Calibrated few = calibrate(19, std::nullopt).value();
  EXPECT_EQ(few.calibration.false_alarm_rate(), 0.05);
  EXPECT_THAT(few.notes,
              ::testing::ElementsAre(HasSubstr("a target in 19 rows"), HasSubstr("raised")));
  EXPECT_EQ(calibrate(500, std::nullopt)->calibration.false_alarm_rate(), 0.01);
  EXPECT_THAT(absl::StrCat(calibrate(19, 0.01).status().message()), HasSubstr("at least 99"));
}

// Eight slow series: a row's neighbours in time are far nearer than any later row will be.
TEST(FlagTest, OnASeriesOnlyTheLastRowsKeepThePromise) {
  constexpr Index kRows = 8000, kFeatures = 8;
  Matrix x = Random(0).Normal(kRows, kFeatures);
  for (Index i = 1; i < kRows; ++i) x.row(i) = 0.95 * x.row(i - 1) + 0.31 * x.row(i);
  Dataset past = RegressionData(kRows / 2);
  past.schema.clear_features();
  for (int j = 0; j < kFeatures; ++j) past.schema.add_features()->set_name(absl::StrCat("s", j));
  past.inputs = {kFeatures, {x.data(), x.data() + x.size() / 2}};
  const Rows future{kFeatures, {x.data() + x.size() / 2, x.data() + x.size()}};

  std::string notes;
  const auto flagged = [&](v1::Split split) {
    notes.clear();
    const TrainOptions options{
        .inducing = 8, .steps = 20, .split = split, .false_alarm_rate = 0.05};
    const Callbacks callbacks{.note = [&](const std::string& note) { notes += note; }};
    return Mean(
        (*Predictor::Create(Train({past, options}, callbacks)->model))->Predict(future)->is_ood);
  };
  EXPECT_GT(flagged(v1::SPLIT_RANDOM), 0.5);

  EXPECT_LT(flagged(v1::SPLIT_LAST), 0.2);
  EXPECT_LT(flagged(v1::SPLIT_AUTO), 0.2);
  EXPECT_THAT(notes, HasSubstr("in time order"));
}

}  // namespace
}  // namespace farpoint::testing
