#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "farpoint/model_file.h"
#include "farpoint/predictor.h"
#include "tests/model/fixtures.h"
#include "train/compare.h"
#include "train/optimise/checkpoint.h"

namespace farpoint::testing {
namespace {

using ::testing::HasSubstr;

std::string Complaint(TrainJob job, const Callbacks& callbacks = {}) {
  return absl::StrCat(Train(std::move(job), callbacks).status().message());
}

class LearningTest : public ::testing::TestWithParam<Case> {};

TEST_P(LearningTest, PredictsFreshRows) {
  const v1::Model model = GetParam().Trained(250, 16, 600);
  const Dataset fresh = GetParam().data(300, 1);
  const Predictions p = Predictor::Create(model).value()->Predict(fresh.inputs).value();
  const Scores scores = Score(fresh.schema, p, fresh.targets, RowSet::kAll, 0);
  if (fresh.schema.task() == v1::TASK_REGRESSION) {
    EXPECT_LT(scores.rmse, 0.7);  // The target's deviation is 2.1, and its noise 0.2.
  } else {
    EXPECT_GT(scores.accuracy, 0.9);
  }
}

INSTANTIATE_TEST_SUITE_P(Families, LearningTest, ::testing::ValuesIn(Cases()));

TEST(TrainTest, TheSameSeedAndThreadsGiveTheSameFile) {
  // No row is held out, so that the seed must act on the fit and not only on the split.
  const auto fit = [](uint64_t seed) {
    const TrainOptions options{
        .inducing = 10, .steps = 60, .seed = seed, .threads = 3, .holdout = 0};
    return Train({RegressionData(400), options}).value().model;
  };
  const v1::Model model = fit(1);
  EXPECT_EQ(Checksum(model), Checksum(fit(1)));
  // A file stores its seed, so files would differ even if the seed did nothing.
  const Dataset fresh = RegressionData(50, 1);
  EXPECT_NE(ScoreOn(model, fresh).rmse, ScoreOn(fit(2), fresh).rmse);
}

// One layer samples nothing and this batch is every row, so only the order of the sums differs.
TEST(TrainTest, ThreadsThatShareABatchFollowTheSerialGradient) {
  const auto fit = [](int threads) {
    TrainOptions options{.family = "svgp", .inducing = 8, .steps = 40, .batch = 192, .holdout = 0};
    options.threads = threads;
    return Train({RegressionData(192), options}).value().model;
  };
  const v1::Model serial = fit(1), threaded = fit(3);
  EXPECT_NEAR(threaded.training().kept().elbo(), serial.training().kept().elbo(), 1e-4);
  const Dataset fresh = RegressionData(50, 1);
  EXPECT_NEAR(ScoreOn(threaded, fresh).rmse, ScoreOn(serial, fresh).rmse, 1e-4);
}

TEST(TrainTest, AResumedRunEndsAsAnUnbrokenOne) {
  const TrainJob job{RegressionData(200),
                     {.inducing = 8, .steps = 130, .restarts = 1, .threads = 2}};
  Callbacks callbacks{.checkpoint = ::testing::TempDir() + absl::StrCat("train_test_", getpid())};
  callbacks.progress = [](const Progress& progress) { return progress.step < 7; };
  EXPECT_TRUE(absl::IsCancelled(Train(job, callbacks).status()));
  for (const int64_t stop : {75, 130, 201}) {
    callbacks.progress = [stop](const Progress& progress) { return progress.step < stop; };
    EXPECT_TRUE(Train(job, callbacks).value().model.has_calibration());
  }
  callbacks.progress = [](const Progress& progress) {
    EXPECT_GT(progress.step, 201);
    return true;
  };
  EXPECT_EQ(Checksum(Train(job, callbacks)->model), Checksum(Train(job)->model));
  EXPECT_THAT(Complaint({RegressionData(200, 1), job.options}, callbacks), HasSubstr("other data"));
  std::filesystem::remove(callbacks.checkpoint);
}

// As if a later release dealt the rows otherwise.
TEST(TrainTest, AResumedRunKeepsTheSplitOfItsCheckpoint) {
  TrainJob job{RegressionData(200), {.inducing = 4, .steps = 60}};
  const Callbacks callbacks{.checkpoint =
                                ::testing::TempDir() + absl::StrCat("split_test_", getpid())};
  ASSERT_EQ(Train(job, callbacks).value().model.calibration().ood_scores_size(), 30);
  v1::TrainingCheckpoint checkpoint = OpenCheckpoint(callbacks.checkpoint, job).value();
  checkpoint.mutable_calibration_rows()->Truncate(20);
  ASSERT_TRUE(SaveCheckpoint(checkpoint, callbacks.checkpoint).ok());
  EXPECT_EQ(Train(job, callbacks).value().model.calibration().ood_scores_size(), 20);

  checkpoint.add_calibration_rows(200);
  ASSERT_TRUE(SaveCheckpoint(checkpoint, callbacks.checkpoint).ok());
  EXPECT_THAT(Complaint(job, callbacks), HasSubstr("damaged"));
  job.options.seed = 1;
  EXPECT_THAT(Complaint(job, callbacks), HasSubstr("other data or flags"));
  std::filesystem::remove(callbacks.checkpoint);
}

TEST(TrainTest, ADivergedRunFallsBackAndSaysSo) {
  std::string notes;
  const Callbacks callbacks{.note = [&](const std::string& note) { notes += note; }};
  const TrainOptions options{.inducing = 8, .steps = 600, .learning_rate = 30};
  const v1::Model model = Train({RegressionData(300), options}, callbacks).value().model;
  EXPECT_THAT(notes, HasSubstr("diverged"));
  EXPECT_GT(ScoreOn(model, RegressionData(100, 1)).log_likelihood, -3);
}

TEST(TrainTest, KeepsTheBestPointOfTheCurveAndStopsWhenItStalls) {
  Dataset noise = RegressionData(100);
  noise.targets = RegressionData(100, 1).targets;
  const v1::Training training = Train({noise, {.inducing = 8, .holdout = 0.15}})->model.training();
  for (const v1::CurvePoint& point : training.curve()) {
    EXPECT_LE(point.held_out_log_likelihood(), training.kept().held_out_log_likelihood());
  }
  EXPECT_LT(training.curve().rbegin()->step(), training.options().steps());
}

TEST(TrainTest, InitStartsWhereTheOldModelEndedWhateverTheColumnOrder) {
  const v1::Model old = Cases()[2].Trained(300, 16, 600);
  Dataset newer = RegressionData(300, 1);
  newer.schema.mutable_features()->SwapElements(0, 1);
  for (size_t i = 0; i < 300; ++i) std::swap(newer.inputs[i][0], newer.inputs[i][1]);
  const TrainOptions options{.steps = 2, .learning_rate = 1e-4};
  const Trained warm = Train({newer, options, std::nullopt, old}).value();
  EXPECT_LT(warm.held_out.rmse, 0.7);
  newer.schema.mutable_features(0)->set_name("other");
  EXPECT_THAT(Complaint({newer, options, std::nullopt, old}), HasSubstr("column \"x2\""));
}

TEST(TrainTest, InitKnowsCategoriesAndClassesInAnotherSpelling) {
  Dataset data = ClassificationData(300);
  const v1::Model old = TinyModel(data);
  const TrainOptions options{.steps = 2};
  const double expected = Train({data, options, std::nullopt, old})->held_out.log_likelihood;
  data.schema.mutable_features(2)->mutable_categories(0)->append(".");
  data.schema.mutable_classes(0)->append(".");
  EXPECT_EQ(Train({data, options, std::nullopt, old}).value().held_out.log_likelihood, expected);
}

TEST(TrainTest, InitFollowsATargetThatHasMoved) {
  Dataset moved = RegressionData(300, 1);
  for (double& y : moved.targets.values) y += 100;
  const Callbacks callbacks{.note = [](const std::string& note) {
    EXPECT_THAT(note, ::testing::Not(HasSubstr("diverged")));
  }};
  const TrainJob job{moved, {.steps = 1500}, std::nullopt, Cases()[2].Trained(300, 16, 600)};
  EXPECT_LT(Train(job, callbacks).value().held_out.rmse, 1.5);  // The target's deviation is 2.1.
}

TEST(TrainTest, InitHandsOnAChosenRateAndThePlainModel) {
  const TrainOptions first{.inducing = 4, .steps = 2, .false_alarm_rate = 0.1, .plain = true};
  const v1::Model old = Train({RegressionData(300), first}).value().model;
  const v1::Model model =
      Train({RegressionData(300, 1), {.steps = 2}, std::nullopt, old}).value().model;
  EXPECT_EQ(model.calibration().false_alarm_rate(), 0.1);
  EXPECT_TRUE(model.target_errors().empty());
}

TEST(TrainTest, AResumedWarmStartStillInheritsAndLiftsAPassedBound) {
  Dataset data = RegressionData(300);
  const v1::Model old = QuickModel(data, {.steps = 50, .memory = 0});
  ASSERT_TRUE(old.scaling().target_transforms(0).has_least());
  for (double& y : data.targets.values) y -= 10;
  const TrainJob job{data, {.steps = 60}, std::nullopt, old};
  const Callbacks callbacks{.checkpoint = ::testing::TempDir() + absl::StrCat("init_", getpid())};
  const v1::Model unbroken = Train(job, callbacks).value().model;
  EXPECT_FALSE(unbroken.scaling().target_transforms(0).has_least());
  EXPECT_EQ(Checksum(Train(job, callbacks).value().model), Checksum(unbroken));
  std::filesystem::remove(callbacks.checkpoint);
}

TEST(TrainTest, ASensorThatCameAfterTheTrainingRowsDoesNoHarm) {
  Dataset data = Table(1000, 0, [](Random& random) {
    const double x = Normal(random);
    return std::vector{x, 1013 + Normal(random), std::sin(2 * x) + 0.1 * Normal(random)};
  });
  const Dataset later = Subset(data, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  data.schema.mutable_features(1)->set_may_be_missing(true);
  for (size_t i = 0; i < 900; ++i) data.inputs[i][1] = kMissing;
  EXPECT_LT(ScoreOn(QuickModel(data, {.split = v1::SPLIT_LAST}), later).rmse, 0.25);
}

TEST(TrainTest, ASizeThatTheUserChoseKeepsItsSteps) {
  const Dataset data = RegressionData(4000);
  const auto steps = [&](std::optional<int> inducing) {
    int64_t planned = 0;
    const Callbacks callbacks{.progress = [&](const Progress& progress) {
      planned = progress.steps;
      return false;
    }};
    Train({data, {.inducing = inducing}}, callbacks).IgnoreError();
    return planned;
  };
  EXPECT_GE(steps(320), 9000);
  EXPECT_LE(steps(std::nullopt), 10'000);
}

TEST(TrainTest, NotesIdleFlagsAndAUselessModel) {
  Dataset noise = RegressionData(1000);
  noise.targets = RegressionData(1000, 1).targets;
  std::string notes;
  const TrainOptions options{
      .family = "svgp", .width = 3, .inducing = 4, .steps = 100, .learning_rate = 0.1};
  ASSERT_TRUE(
      Train({noise, options}, {.note = [&](const std::string& note) { notes += note; }}).ok());
  EXPECT_THAT(notes, HasSubstr("width does not apply"));
  EXPECT_THAT(notes, HasSubstr("no better than a constant; try a smaller learning_rate"));
}

TEST(TrainTest, DegenerateTablesTrain) {
  for (const std::string& family : {std::string("ddgp"), std::string("dvmgp")}) {
    Dataset constant = RegressionData(50), tiny = RegressionData(2);
    std::ranges::fill(constant.inputs.values, 7);
    std::ranges::fill(constant.targets.values, 3);
    for (const Dataset& data : {constant, tiny}) {
      const v1::Model model = TinyModel(data, family);
      EXPECT_TRUE(std::isfinite(ScoreOn(model, data).log_likelihood));
      EXPECT_LE(model.stages(1).dense().layer().inducing_points().rows(), 2);
    }
  }
}

TEST(TrainTest, LatentRelevanceFallsOnTheDirectionsThatMatter) {
  constexpr Index kRows = 1000, kInputs = 10;
  Random random(0);
  const Matrix x = random.Normal(kRows, kInputs), t = Product(x, 0.3 * random.Normal(kInputs, 2));
  Dataset data = RegressionData(kRows);
  data.schema.clear_features();
  for (int j = 0; j < kInputs; ++j) data.schema.add_features()->set_name(absl::StrCat("x", j));
  data.inputs = {kInputs, {x.data(), x.data() + x.size()}};
  for (Index i = 0; i < kRows; ++i) {
    data.targets[i][0] = std::sin(2 * t(i, 0)) + std::cos(2 * t(i, 1)) + 0.1 * random.Uniform();
  }
  const TrainOptions options{
      .family = "dvmgp", .width = 8, .inducing = 24, .steps = 2500, .batch = 64};
  const auto shares = Train({data, options})->model.training().latent_relevance();
  ASSERT_EQ(shares.size(), 8);
  EXPECT_GT(shares[1], 0.1);
  EXPECT_GT(shares[0] + shares[1], 0.97);
}

TEST(SplitTest, PartsHaveTheirSizesAndShareNoRows) {
  const Split large = SplitRows(RegressionData(3000), {}, false).value();
  EXPECT_EQ(large.validation.size(), 300);
  EXPECT_EQ(large.calibration.size(), 300);
  std::set<size_t> all(large.training.begin(), large.training.end());
  all.insert(large.validation.begin(), large.validation.end());
  all.insert(large.calibration.begin(), large.calibration.end());
  EXPECT_EQ(large.training.size(), 2400);
  EXPECT_EQ(all.size(), 3000);

  Dataset series = RegressionData(20);
  series.schema.set_in_time_order(true);
  const Split last = SplitRows(series, {}, false).value();
  EXPECT_THAT(last.calibration, ::testing::ElementsAre(16, 17, 18, 19));
  EXPECT_EQ(last.validation, last.calibration);
  EXPECT_EQ(SplitRows(RegressionData(20), {.holdout = 0}, false)->training.size(), 20);
}

TEST(SplitTest, RepeatedInputsAndGroupsStayTogether) {
  Indices thrice(300);
  for (size_t i = 0; i < 300; ++i) thrice[i] = i % 100;
  Dataset grouped = RegressionData(300);
  grouped.metadata.groups = thrice;
  Dataset repeated = Subset(RegressionData(100), thrice);
  repeated.targets = grouped.targets;
  for (const Dataset& data : {repeated, grouped}) {
    std::vector<Indices> parts = MakeFolds(data, 5, {}).value();
    parts.push_back(SplitRows(data, {}, false)->calibration);
    for (const Indices& part : parts) {
      ASSERT_GE(part.size(), 45);
      for (const size_t row : part) {
        ASSERT_TRUE(std::ranges::binary_search(part, (row + 100) % 300));
      }
    }
  }
}

TEST(SplitTest, TheLargestGroupIsLeftToTrainOn) {
  Dataset data = RegressionData(300);
  for (size_t i = 0; i < 300; ++i) data.metadata.groups.push_back(std::min<size_t>(i / 10, 3));
  for (uint64_t seed = 0; seed < 5; ++seed) {
    EXPECT_EQ(SplitRows(data, {.seed = seed}, false)->training.size(), 270);
  }
}

TEST(SplitTest, FoldsOfASeriesAreStretches) {
  EXPECT_EQ(MakeFolds(RegressionData(6), 3, {.split = v1::SPLIT_LAST}).value(),
            (std::vector<Indices>{{0, 1}, {2, 3}, {4, 5}}));
}

TEST(TrainTest, WarnsOfWhatWouldSpoilTheModel) {
  const auto notes = [](TrainJob job) {
    std::string all;
    job.options.inducing = 4;
    job.options.steps = 1;
    EXPECT_TRUE(Train(job, {.note = [&](const std::string& note) { all += note; }}).ok());
    return all;
  };
  Dataset data = RegressionData(700);
  EXPECT_EQ(notes({data}), "");
  EXPECT_THAT(notes({data, {}, data}), HasSubstr("look like the training rows"));
  data.inputs[5][1] = -9999;
  data.targets[6][0] = 1e5;
  EXPECT_THAT(notes({data}), ::testing::ContainsRegex("2 wild rows.*x2. is -9999.*y. is 100000"));
  EXPECT_THAT(notes({data, {.keep_wild = true}}),
              ::testing::ContainsRegex("x2.*holds -9999.*y.*holds 100000"));
  data = RegressionData(700);
  for (size_t i = 0; i < 700; ++i) data.inputs[i][0] = i % 2 == 0 ? 0.3 : 0.1 + 0.2;
  EXPECT_THAT(notes({data}),
              ::testing::StartsWith("warning: every row has the same value in \"x1\""));
  for (size_t i = 0; i < 700; i += 10) data.inputs[i][1] = -999;
  EXPECT_THAT(notes({data}), HasSubstr("holds -999"));
  for (size_t i = 0; i < 700; ++i) data.metadata.groups.push_back(i % 5);
  EXPECT_THAT(notes({data}), HasSubstr("come from 1 group"));
  Dataset classes = ClassificationData(100);
  classes.schema.add_classes("late");
  classes.targets[99][0] = 3;
  EXPECT_THAT(notes({classes, {.split = v1::SPLIT_LAST, .plain = true}}),
              HasSubstr("never predict"));
}

TEST(TrainTest, RefusesWhatCouldNotBeCalibratedOrNamed) {
  Dataset months = ClassificationData(100), targets = TwoTargetData(50, 0);
  months.schema.mutable_features(2)->add_categories("late");
  for (size_t i = 85; i < 98; ++i) months.inputs[i][2] = 3;
  EXPECT_THAT(Complaint({months, {.split = v1::SPLIT_LAST, .plain = true}}),
              HasSubstr("column \"colour\""));
  targets.schema.set_targets(1, "noise_y");
  EXPECT_THAT(Complaint({targets}), HasSubstr("variance_noise_y"));
}

TEST(SplitTest, HeldOutRowsLeaveNoTraceInTheScalingOrTheCategories) {
  Dataset data = ClassificationData(100);
  data.schema.mutable_features(2)->add_categories("late");
  data.inputs[99][2] = 3;
  data.inputs[98][0] = 1e6;
  const v1::Model model =
      Train({data, {.inducing = 4, .steps = 1, .split = v1::SPLIT_LAST, .plain = true}})->model;
  EXPECT_EQ(model.schema().features(2).categories_size(), 3);
  EXPECT_LT(model.scaling().input_scale(0), 2);
  EXPECT_EQ(model.calibration().ood_scores_size(), 14);
}

}  // namespace
}  // namespace farpoint::testing
