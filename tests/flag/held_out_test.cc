// Held-out rows must be as strange as later rows will be.
#include <gmock/gmock.h>

#include "data/table/folds.h"
#include "tests/flag/tables.h"
#include "tests/support/models.h"
#include "train/prepare/split.h"

namespace farpoint::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

void ExpectUniform(const Dataset& training, const Rows& later) {
  const auto guard = Guard(training);
  const std::vector<double> p = guard->Predict(later).value().ood_p_value;
  const auto held_out = static_cast<double>(guard->summary().calibration_rows());
  // Ties only raise p-values, by at most the share of the commonest row.
  for (const double level : {0.05, 0.5, 0.8}) {
    EXPECT_NEAR(ShareAtMost(p, level), level, Band(level, held_out, p.size()) + 0.02 * level);
  }
}

std::string Notes(TrainJob job) {
  std::string notes;
  job.options.steps = 5;
  if (!job.init) job.options.inducing = 4;
  const auto note = [&](const std::string& text) { notes += text; };
  EXPECT_TRUE(Train(std::move(job), {.note = note}).ok());
  return notes;
}

TEST(HeldOutTest, PValuesAreUniformWhereRowsRepeat) {
  const auto answers = [](Dice& dice) {
    std::vector<double> row(5);
    const double mood = dice.Normal();
    for (double& x : row) x = std::clamp(std::round(3 + mood / 2 + dice.Normal()), 1.0, 5.0);
    return row;
  };
  ExpectUniform(Table(6000, 0, answers), Table(3000, 1, answers).inputs);
  const auto reading = [](Dice& dice) { return std::vector{std::round(50 * dice.Normal()) / 10}; };
  ExpectUniform(Table(6000, 0, reading), Table(3000, 1, reading).inputs);
}

TEST(HeldOutTest, AnExportsCopiesDoNotVouchForEachOther) {
  const auto row = [](Dice& dice) {
    return std::vector{dice.Below(3), dice.Normal(), dice.Normal()};
  };
  Dataset twice = Table(3000, 0, row);
  const std::vector<double> once = twice.inputs.values;
  twice.inputs.values.insert(twice.inputs.values.end(), once.begin(), once.end());
  EXPECT_EQ(Folds(twice).Inseparable().size(), 3000);
  ExpectUniform(twice, Table(3000, 1, row).inputs);
}

TEST(HeldOutTest, NewCategoriesAreOrdinaryOnlyWhereTheyKeepArriving) {
  const auto shops = [](uint64_t seed) {
    Dataset data = Table(5000, seed, [](Dice& dice) {
      return std::vector{std::floor(std::pow(20'000, dice.Uniform())), dice.Below(3),
                         dice.Normal()};
    });
    Categorise(data, 0, 20'000);
    Categorise(data, 1, 3);
    return data;
  };
  const auto guard = Guard(shops(0));
  EXPECT_TRUE(guard->schema().features(0).open_categories());
  EXPECT_EQ(guard->summary().calibration_rows(), 500);
  Rows later = shops(1).inputs;
  const auto& known = guard->schema().features(0).categories();
  for (size_t i = 0; i < later.size(); ++i) {
    const auto at = std::ranges::find(known, absl::StrCat("c", later[i][0]));
    later[i][0] = at == known.end() ? kUnseen : static_cast<double>(at - known.begin());
  }
  EXPECT_NEAR(ShareAtMost(guard->Predict(later)->ood_p_value, 0.05), 0.05, Band(0.05, 500, 5000));
  EXPECT_EQ(guard->Predict({3, {0, kUnseen, 0}})->is_ood[0], 1);
}

TEST(HeldOutTest, GroupsWithCategoriesOfTheirOwnAreHeldOut) {
  Dataset data = RegressionData(1200);
  Categorise(data, 2, 40);
  for (size_t i = 0; i < 1200; ++i) data.inputs[i][2] = data.metadata.groups.emplace_back(i / 30);
  for (const bool plain : {false, true}) {
    TrainOptions options{.inducing = 4, .steps = 5};
    options.plain = plain;
    EXPECT_EQ(Train({data, options}).value().model.calibration().ood_scores_size(), 180);
  }
}

TEST(AdviceTest, ConstantColumnsGetAWarningAndNoAdviceOnTimeOrder) {
  Dataset data = RegressionData(300);
  EXPECT_EQ(Notes({data}).find("warning: every"), std::string::npos);
  for (size_t i = 0; i < 300; ++i) data.inputs[i][0] = data.inputs[i][1] = data.targets[i][0] = 0.1;
  const std::string notes = Notes({data});
  EXPECT_THAT(notes, HasSubstr("same value in \"x1\" and \"x2\""));
  EXPECT_THAT(notes, HasSubstr("the target \"y\" is constant"));
  EXPECT_THAT(notes, Not(HasSubstr("time order")));
}

TEST(AdviceTest, AWarmStartOnNewerRowsAloneIsWarnedOf) {
  const v1::Model old = Train({RegressionData(300), {.inducing = 4, .steps = 5}}).value().model;
  EXPECT_THAT(Notes({.data = RegressionData(400, 1), .init = old}), HasSubstr("older rows"));
  EXPECT_THAT(Notes({.data = RegressionData(400), .init = old}), Not(HasSubstr("older rows")));
}

}  // namespace
}  // namespace farpoint::testing
