#include <gmock/gmock.h>

#include "tests/flag/tables.h"
#include "tests/support/models.h"
#include "train/prepare/outliers.h"

namespace farpoint::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct Outcome {
  Indices wild;
  std::vector<std::string> notes;
};

Outcome Tame(Dataset& data) {
  Indices all(data.inputs.size());
  std::iota(all.begin(), all.end(), 0);
  Split split{.training = all};
  Outcome outcome{.notes = RemoveOutliers(data, {}, split)};
  std::ranges::set_difference(all, split.training, std::back_inserter(outcome.wild));
  return outcome;
}

TEST(WildTest, AWildCellOrTargetCostsItsRow) {
  for (const size_t rows : {60, 1000, 50'000}) {
    Dataset data = RegressionData(rows);
    data.inputs[7][0] = 123456;
    data.targets[20][0] = -4321;
    const Outcome outcome = Tame(data);
    EXPECT_THAT(outcome.wild, ElementsAre(7, 20));
    EXPECT_THAT(outcome.notes, ElementsAre(HasSubstr("row 8 (\"x1\" is 123456); row 21")));
  }
}

TEST(WildTest, LongTailsStayIn) {
  int spoilt = 0;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Dataset data = Table(100 + 60 * seed, seed, [](Dice& dice) {
      const double claim = dice.Uniform() < 0.1 ? std::exp(7 + 1.5 * dice.Normal()) : 0;
      return std::vector{std::round(std::exp(4 + 2 * dice.Normal())), claim,
                         std::pow(dice.Uniform(), -1 / 1.2), dice.Normal() / dice.Normal()};
    });
    const Outcome outcome = Tame(data);
    EXPECT_LE(outcome.wild.size(), 2);
    spoilt += !outcome.notes.empty();
  }
  EXPECT_LE(spoilt, 6);  // Of 200 columns, one in a hundred may lose its largest value.
}

TEST(WildTest, AFrequentStandInBecomesAGap) {
  for (const double code : {-999.0, -9999.9, 9999.0, 65535.0, -200.0, 3.4e38}) {
    Dataset data = Table(500, 0, [&](Dice& dice) {
      return std::vector{dice.Uniform() < 0.3 ? code : 150 + 20 * dice.Normal(), dice.Normal()};
    });
    const Rows before = data.inputs;
    EXPECT_THAT(Tame(data).wild, IsEmpty());
    EXPECT_THAT(data.schema.features(0).stand_ins(), ElementsAre(code));
    for (size_t i = 0; i < 500; ++i) ASSERT_EQ(std::isnan(data.inputs[i][0]), before[i][0] == code);
  }
}

TEST(WildTest, ATargetsStandInCostsItsRows) {
  Dataset data = RegressionData(500);
  for (size_t i = 0; i < 500; i += 5) data.targets[i][0] = -999;
  EXPECT_EQ(Tame(data).wild.size(), 100);
}

TEST(WildTest, NinesAmongPricesAndAMachineThatIsOffAreReadings) {
  Dataset data = Table(1000, 0, [](Dice& dice) {
    const std::vector prices = {9.99, 19.99, 49.99, 999.0};
    return std::vector{prices[static_cast<size_t>(dice.Below(4))], 900 + dice.Below(200),
                       dice.Uniform() < 0.2 ? 0 : 1000 + dice.Normal(), dice.Below(2000) - 1000};
  });
  EXPECT_THAT(Tame(data).notes, IsEmpty());
}

TEST(WildTest, ARareClassThatLiesFarOutStays) {
  Dataset data = ClassificationData(1000);
  data.schema.add_classes("fraud");
  for (size_t i = 0; i < 8; ++i) {
    data.inputs[i][0] = 500.0 + i;
    data.targets[i][0] = 3;
  }
  data.inputs[99][1] = 12345;
  EXPECT_THAT(Tame(data).wild, ElementsAre(99));
}

TEST(WildTest, WildRowsSetNeitherTheScalesNorTheThreshold) {
  const auto row = [](double shift, double dirt) {
    return [=](Dice& dice) {
      const double scale = dice.Uniform() < dirt ? std::pow(10, 2 + 3 * dice.Uniform()) : 1;
      return std::vector{scale * dice.Normal() + shift, scale * dice.Normal()};
    };
  };
  const Dataset dirty = Table(20'000, 0, row(0, 0.018));
  const Rows shifted = Table(300, 1, row(8, 0)).inputs;
  EXPECT_GT(Mean(Guard(dirty)->Predict(shifted)->is_ood), 0.95);
  EXPECT_LT(Mean(Guard(dirty, {.keep_wild = true})->Predict(shifted)->is_ood), 0.95);
}

}  // namespace
}  // namespace farpoint::testing
