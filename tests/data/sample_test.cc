#include <map>

#include "tests/data/table_fixture.h"

namespace farpoint {
namespace {

using Sample = Table;

std::vector<double> Targets(const Dataset& data) { return data.targets.values; }

TEST_F(Sample, IsFairAndKeepsTheOrderAndNumbersOfItsRows) {
  const std::string text = Column(20'000, [](int i) { return i % 97; });
  const std::vector<double> y = Targets(*Train(text, {.sampling = {{2000}}}));
  ASSERT_EQ(y.size(), 2000);
  EXPECT_TRUE(std::ranges::is_sorted(y));
  for (size_t i = 0; i < y.size(); ++i) {
    ASSERT_EQ(report_.origins.Number(i), y[i] + 1);
    ASSERT_NEAR(y[i] / 20'000, i / 2000.0, 0.044);  // Kolmogorov's bound, at 0.1%.
  }
  EXPECT_THAT(notes_, ::testing::Contains("took a sample of 2000 of the 20000 rows"));
  EXPECT_THAT(notes_, ::testing::Each(::testing::Not(::testing::HasSubstr("skipped"))));
  EXPECT_EQ(Targets(*Train(text, {.sampling = {{2000}}})), y);
  EXPECT_NE(Targets(*Train(text, {.sampling = {{2000, 1}}})), y);
}

TEST_F(Sample, OfATableThatFitsIsTheTable) {
  const std::string text = Column(300, [](int i) { return i % 2 ? "red" : "blue"; });
  EXPECT_EQ(Train(text, {.sampling = {{300}}})->inputs.values, Train(text)->inputs.values);
}

TEST_F(Sample, KeepsRareClassesAtTheirTrueShare) {
  std::string text = "x,y\n";
  for (int i = 0; i < 20'000; ++i) {
    absl::StrAppend(&text, i % 97, ",",
                    i == 7         ? "lone"
                    : i % 100 == 3 ? "rare"
                    : i % 4        ? "many"
                                   : "few",
                    "\n");
  }
  const Dataset data = *Train(text, {.sampling = {{400}}});
  std::map<std::string, int> counts;
  for (const double y : Targets(data)) ++counts[data.schema.classes(static_cast<int>(y))];
  EXPECT_NEAR(data.inputs.size(), 395, 5);
  EXPECT_EQ(counts["lone"], 1);
  EXPECT_EQ(counts["rare"], 4);
  EXPECT_NEAR(counts["few"], 100, 30);
}

TEST_F(Sample, TakesSmallGroupsWholeAndThinsLargeOnes) {
  for (const int groups : {2000, 4}) {
    std::string text = "g,x,y\n";
    for (int i = 0; i < 14'000; ++i) absl::StrAppend(&text, i % groups, ",", i % 97, ",", i, "\n");
    const Dataset data = *Train(text, {.group = "g", .sampling = {{1000}}});
    std::map<size_t, int> sizes;
    for (const size_t group : data.metadata.groups) ++sizes[group];
    EXPECT_EQ(sizes.size(), groups == 4 ? 4 : 1000 / 7);
    for (const auto& [group, size] : sizes) {
      EXPECT_NEAR(size, groups == 4 ? 250 : 7, groups == 4 ? 50 : 0);
    }
  }
}

TEST_F(Sample, OfASeriesIsInRuns) {
  const std::string text = Column(100'000, [](int i) { return i % 97; });
  const std::vector<double> y = Targets(*Train(text, {.sampling = {{2000, 0, true}}}));
  int breaks = 0;
  for (size_t i = 1; i < y.size(); ++i) breaks += y[i] != y[i - 1] + 1;
  EXPECT_NEAR(breaks, 90, 10);
  EXPECT_GT(y.back() - y.front(), 85'000);
}

}  // namespace
}  // namespace farpoint
