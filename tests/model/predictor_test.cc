#include "farpoint/predictor.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <numbers>
#include <numeric>

#include "data/read/dataset_reader.h"
#include "farpoint/model_file.h"
#include "model/store/shapes.h"
#include "tests/model/fixtures.h"
#include "tests/model/reference.h"
#include "tests/support/view_scores.h"

namespace farpoint::testing {
namespace {

using ::testing::HasSubstr;

void ExpectMatchesReference(const v1::Model& model, const Dataset& data) {
  const Reference truth(model, Standardised(model, data).x);
  const double slack = 2e-6 * FirstLayer(*model.stages().rbegin()).kernel_variance();
  const auto near = [&](double variance, double wanted) {
    return std::abs(variance - wanted) <= 0.01 * wanted + slack;
  };
  ForEachTarget([&] {
    const Predictions p = Predictor::Create(model).value()->Predict(data.inputs).value();
    for (Index k = 0; k < std::ssize(p.mean); ++k) {
      const int t = static_cast<int>(k % truth.mean.cols());
      const double scale = model.scaling().target_scale(t), square = scale * scale;
      ASSERT_NEAR((p.mean[k] - model.scaling().target_centre(t)) / scale, truth.mean.data()[k],
                  1e-3);
      ASSERT_PRED2(near, p.variance_parametric[k] / square, truth.parametric.data()[k]);
      ASSERT_PRED2(near, p.variance_nonparametric[k] / square, truth.nonparametric.data()[k]);
      ASSERT_PRED2(near, p.variance_propagated[k] / square, truth.propagated.data()[k]);
    }
    for (size_t k = 0; k < p.probabilities.size(); ++k) {
      ASSERT_NEAR(p.probabilities[k], truth.probabilities.data()[k], 1e-3);
    }
    for (Index i = 0; i < std::ssize(p.predicted_class); ++i) {
      ASSERT_PRED2(near, p.variance_parametric[i], truth.parametric.row(i).mean());
      ASSERT_PRED2(near, p.variance_nonparametric[i], truth.nonparametric.row(i).mean());
      ASSERT_PRED2(near, p.variance_propagated[i], truth.propagated.row(i).mean());
    }
  });
}

void ExpectRanksAsReference(const v1::Model& model, const Dataset& data) {
  const std::vector<double> truth =
      ReferenceScores(model, data.inputs, Standardised(model, data).x);
  const auto scores = [&](const v1::Model& own) {
    return Predictor::Create(own).value()->Predict(data.inputs).value().ood_score;
  };
  EXPECT_GE(Spearman(scores(WithExactSearch(model)), truth), 0.999);
  EXPECT_GE(Spearman(scores(model), truth), 0.99);
}

class FamilyTest : public ::testing::TestWithParam<Case> {
 protected:
  const v1::Model model_ = GetParam().Trained(150, 20, 80);
  Dataset data_ = GetParam().data(131, 1);
};

TEST_P(FamilyTest, MatchesTheFloat64ReferenceOnEveryTarget) {
  for (size_t i = 0; i < 20; ++i) data_.inputs[i][0] += i;  // Some rows lie outside the data.
  ExpectMatchesReference(model_, data_);
  if (!data_.schema.has_image()) ExpectRanksAsReference(model_, data_);
}

TEST_P(FamilyTest, ARowGetsTheSameBitsAloneInABatchOnThreadsAndFromTheFile) {
  const PredictOptions options{.detail = true, .explain = data_.schema.has_image() ? 0 : 2};
  data_.inputs[7][0] = INFINITY;
  const auto predictor = Predictor::Create(model_).value();
  const auto reopened = Predictor::Create(ParseModel(SerializeModel(model_)).value()).value();
  ThreadPool pool(3);
  ForEachTarget([&] {
    const auto batch = Bits(data_.schema, predictor->Predict(data_.inputs, options).value());
    EXPECT_EQ(Bits(data_.schema, reopened->Predict(data_.inputs, options, &pool).value()), batch);
    for (size_t first = 0, count = 1; first + count < 60; first += count++) {
      Indices rows(count);
      std::iota(rows.begin(), rows.end(), first);
      const auto part =
          Bits(data_.schema, *predictor->Predict(Subset(data_, rows).inputs, options));
      ASSERT_TRUE(std::equal(part.begin(), part.end(), batch.begin() + first)) << count;
    }
  });
}

TEST_P(FamilyTest, HugeInputsAreFlaggedWithSoundVariances) {
  Dataset huge = Subset(data_, {0, 1, 2, 3});
  huge.inputs[0][0] = 1e30;
  huge.inputs[1][1] = -1e30;
  huge.inputs[2][0] = huge.inputs[2][1] = std::numeric_limits<double>::max();
  huge.inputs[3][0] = 1e6;
  const Predictions p = Predictor::Create(model_).value()->Predict(huge.inputs).value();
  EXPECT_THAT(p.error, ::testing::Each(""));
  EXPECT_THAT(p.is_ood, ::testing::Each(1));
  for (const auto* part :
       {&p.variance_parametric, &p.variance_nonparametric, &p.variance_propagated}) {
    EXPECT_THAT(*part, ::testing::Each(::testing::Ge(0)));
  }
  std::vector<double> entropy(p.rows);
  for (size_t k = 0; k < p.variance.size(); ++k) {
    EXPECT_DOUBLE_EQ(p.variance[k], p.variance_parametric[k] + p.variance_nonparametric[k] +
                                        p.variance_propagated[k] + p.variance_noise[k]);
    entropy[k / huge.targets.width] +=
        0.5 * std::log(2 * std::numbers::pi * std::numbers::e * p.variance_nonparametric[k]);
  }
  if (p.variance.empty()) return;
  EXPECT_THAT(p.distributional_entropy, ::testing::Pointwise(::testing::DoubleEq(), entropy));
}

INSTANTIATE_TEST_SUITE_P(Families, FamilyTest, ::testing::ValuesIn(Cases()));

class PublicTableTest : public ::testing::TestWithParam<std::string> {};

TEST_P(PublicTableTest, MatchesAndRanksAsTheFloat64Reference) {
  const char* shared = std::getenv("FARPOINT_SHARED");
  const std::string folder =
      absl::StrCat(shared ? shared : FARPOINT_SHARED, "/data/uci/", GetParam());
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no public data at " << folder;
  std::vector<std::string> notes;
  const std::string target = GetParam().starts_with("regression") ? "y" : "label";
  const Dataset data =
      ReadTrainingTable(folder + "/train.csv", {.targets = {target}}, notes).value();
  const v1::Model model =
      Train({data, {.steps = 1500, .restarts = 0, .plain = true}}).value().model;
  const Dataset test = ReadDataset(folder + "/test.csv", model.schema()).value();
  ExpectMatchesReference(model, test);
  ExpectRanksAsReference(model, test);
}

INSTANTIATE_TEST_SUITE_P(Public, PublicTableTest,
                         ::testing::Values("regression/power", "regression/naval",
                                           "classification/banana"));

TEST(PredictorTest, ABadRowFailsClosedAndSparesTheOthers) {
  const auto predictor = Predictor::Create(TinyModel(RegressionData(200))).value();
  const Rows rows{
      3, {0, 0, 0, kMissing, 0, 0, 0, -INFINITY, 0, 0, 0, kMissing, 0, 0, 0}, {{4, "torn"}}};
  const Predictions p = predictor->Predict(rows, {.detail = true, .explain = 1}).value();
  EXPECT_THAT(p.error, ::testing::ElementsAre("", HasSubstr("\"x1\" has no value"),
                                              HasSubstr("\"x2\" is infinite"), "", "torn"));
  EXPECT_THAT(p.is_ood, ::testing::ElementsAre(0, 1, 1, 0, 1));
  EXPECT_EQ(p.imputed[3], 1);
  for (const OutputColumn& column : ToColumns(predictor->schema(), p)) {
    if (column.numbers.empty() || column.name == "is_ood") continue;
    EXPECT_TRUE(std::isnan(column.numbers[1]) && std::isfinite(column.numbers[3])) << column.name;
  }
}

TEST(PredictorTest, ABadRequestFailsAsAWhole) {
  const auto predictor = Predictor::Create(TinyModel(RegressionData(200))).value();
  const auto message = [&](const Rows& rows, const PredictOptions& options) {
    return absl::StrCat(predictor->Predict(rows, options).status().message());
  };
  const Rows row{3, {0, 0, 0}};
  EXPECT_THAT(message({2, {0, 0}}, {}), HasSubstr("3 values, not 2"));
  EXPECT_THAT(message(row, {.false_alarm_rate = 0.001}),
              HasSubstr("at least 999 calibration rows"));
  EXPECT_THAT(message(row, {.false_alarm_rate = NAN}), HasSubstr("between 0 and 1"));
  EXPECT_THAT(message(row, {.interval_level = 95}), HasSubstr("between 0 and 1"));
  EXPECT_EQ(predictor->Predict({3}).value().rows, 0);
}

TEST(PredictorTest, LocalRelevanceIsTheSlopeOfTheMean) {
  const v1::Model model = Cases()[7].Trained(200, 16, 150);
  const auto predictor = Predictor::Create(model).value();
  const Rows rows{3, {0.3, 0.2, -0.1, 0.29, 0.2, -0.1, 0.31, 0.2, -0.1}};
  const Predictions p = predictor->Predict(rows, {.detail = true}).value();
  const size_t x1 = std::ranges::find(p.detail_names, "relevance_x1") - p.detail_names.begin();
  const double slope = (p.mean[2] - p.mean[1]) / 0.02 * model.scaling().input_scale(0) /
                       model.scaling().target_scale(0);
  EXPECT_NEAR(p.detail.at(x1), std::abs(slope), 0.01);
}

}  // namespace
}  // namespace farpoint::testing
