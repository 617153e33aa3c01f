// Profiles and verdicts on made-up rows, with no model behind them.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "model/drift/batch_tally.h"
#include "model/drift/change.h"
#include "model/drift/profile.h"

namespace farpoint {
namespace {

using ::testing::ElementsAre;
using ::testing::MatchesRegex;
using Values = std::vector<double>;

Values Make(size_t count, const std::function<double(size_t)>& value) {
  Values values(count);
  for (size_t i = 0; i < count; ++i) values[i] = value(i);
  return values;
}

v1::Feature Categories(int count) {
  v1::Feature feature;
  for (int c = 0; c < count; ++c) feature.add_categories("c" + std::to_string(c));
  return feature;
}

v1::Model Profiled(const Values& training, const v1::Feature& feature = {}, bool series = false) {
  Dataset data{.inputs = {1, training}};
  data.schema.set_in_time_order(series);
  *data.schema.add_features() = feature;
  std::vector<size_t> rows(training.size());
  std::iota(rows.begin(), rows.end(), 0);
  v1::Model model;
  *model.mutable_schema() = data.schema;
  *model.mutable_profile() = FitProfile(data, rows);
  EXPECT_TRUE(ValidateProfile(model).ok());
  return model;
}

struct Outcome {
  bool drift;
  double distance;
  std::string change;
};

Outcome Compare(const v1::Model& model, const Values& batch,
                double min_distance = kDefaultMinDistance) {
  const Bins bins = FeatureBins(model).at(0);
  ColumnTally tally(bins);
  for (const double value : batch) tally.Add(value, value == kUnseen ? "Voucher" : "");
  const ColumnFindings found = tally.Test(1, min_distance);
  return {found.drift(), found.distance.size, DescribeChange(tally, found)};
}

double Kolmogorov(const Values& a, const Values& b) {
  const auto up_to = [](const Values& values, double x) {
    return static_cast<double>(std::ranges::count_if(values, [x](double v) { return v <= x; })) /
           static_cast<double>(values.size());
  };
  double widest = 0;
  for (const Values* values : {&a, &b}) {
    for (const double x : *values) widest = std::max(widest, std::abs(up_to(a, x) - up_to(b, x)));
  }
  return widest;
}

TEST(DistanceTest, OfNumbersIsKolmogorovsWithinAHundredth) {
  std::mt19937_64 engine(0);
  std::normal_distribution<double> normal;
  const std::vector<std::function<double(double)>> shapes = {
      [](double z) { return z; }, [](double z) { return std::exp(3 * z); },
      [](double z) { return std::round(z); }, [](double z) { return std::max(z, 0.0); }};
  for (const auto& shape : shapes) {
    for (const double shift : {0.0, -0.3, 1.0, 10.0}) {
      const Values before = Make(1000, [&](size_t) { return shape(normal(engine)); });
      const Values after = Make(300, [&](size_t) { return shape(normal(engine)) + shift; });
      const double exact = Kolmogorov(before, after);
      const double binned = Compare(Profiled(before), after).distance;
      EXPECT_LE(binned, exact + 1e-9);
      EXPECT_GE(binned, exact - 0.0101) << shift;
    }
  }
}

TEST(DistanceTest, OfCategoriesIsTheTotalVariationWithAGapAsOneMore) {
  const v1::Model model = Profiled(Make(1000, [](size_t i) { return i % 4; }), Categories(4));
  // ½ (|0.4 − ¼| + |0.2 − ¼| + |0.2 − ¼| + |0 − ¼| + |0.2 − 0|)
  EXPECT_NEAR(Compare(model, {0, 0, 1, 2, kMissing}).distance, 0.35, 1e-12);
}

TEST(DistanceTest, Float32InputsAndStandInsMoveNothing) {
  v1::Feature feature;
  feature.add_stand_ins(-999);
  const v1::Model model =
      Profiled(Make(900, [](size_t i) { return i % 3 == 0 ? -999 : 0.1 * (i % 3); }), feature);
  EXPECT_EQ(Compare(model, {kMissing, 0.1F, 0.2F}).change, "no change");
}

TEST(ColumnTest, ChangesAreToldInWords) {
  const v1::Model numbers = Profiled(Make(1001, [](size_t i) { return 20 + 0.1 * i; }));
  const auto says = [](const v1::Model& model, const std::function<double(size_t)>& value) {
    const Outcome outcome = Compare(model, Make(1001, value));
    EXPECT_TRUE(outcome.drift) << outcome.change;
    return outcome.change;
  };
  EXPECT_EQ(says(numbers, [](size_t i) { return 35 + 0.1 * i; }), "median 70 → 85");
  EXPECT_EQ(says(numbers, [](size_t i) { return 2000 + 10 * i; }),
            "range 20 to 120 → 2000 to 12000");
  EXPECT_THAT(says(numbers, [](size_t i) { return 45 + 0.05 * i; }),
              MatchesRegex("(> 44 in 76|> 45 in 75|≤ 95 in 75)% → .*"));
  EXPECT_EQ(says(numbers, [](size_t) { return 0; }), "now always 0");
  EXPECT_EQ(says(numbers, [](size_t) { return kMissing; }), "now always missing");
  EXPECT_EQ(says(numbers, [](size_t i) { return i % 50 == 0 ? kMissing : 20 + 0.1 * i; }),
            "missing in 0% → 2%");

  const v1::Model kinds = Profiled(Make(1000, [](size_t i) { return i % 4; }), Categories(4));
  EXPECT_EQ(says(kinds, [](size_t) { return 2; }), "now always c2");
  EXPECT_EQ(says(kinds, [](size_t i) { return std::min<size_t>(i % 5, 3); }), "c3 in 25% → 40%");
  EXPECT_EQ(says(kinds, [](size_t i) { return i < 50 ? kUnseen : i % 4; }),
            "new category Voucher in 5%");
}

TEST(ColumnTest, ACertainButSmallChangeIsNotDriftUnlessAskedFor) {
  const v1::Model model = Profiled(Make(50'000, [](size_t i) { return i % 1000; }));
  const Values shifted = Make(50'000, [](size_t i) { return i % 1000 + 50; });
  EXPECT_FALSE(Compare(model, shifted).drift);
  EXPECT_TRUE(Compare(model, shifted, 0.03).drift);
}

TEST(ColumnTest, WhatTrainingNeverHadCountsFromOnePercent) {
  v1::Feature feature = Categories(2);
  const Values training = Make(10'000, [](size_t i) { return i % 2; });
  const auto drifts = [&](double odd, size_t rows, double min_distance = 0.1) {
    const Values batch = Make(10'000, [&](size_t i) { return i < rows ? odd : i % 2; });
    return Compare(Profiled(training, feature), batch, min_distance).drift;
  };
  for (const double odd : {kUnseen, kMissing}) {
    EXPECT_FALSE(drifts(odd, 99));
    EXPECT_TRUE(drifts(odd, 100));
    EXPECT_TRUE(drifts(odd, 100, 0.5));
  }
  feature.set_open_categories(true);
  EXPECT_FALSE(drifts(kUnseen, 500));
  EXPECT_TRUE(drifts(kUnseen, 2000));
}

TEST(ColumnTest, ANewDateIsNotDriftButAMissingOneIs) {
  v1::Feature feature;
  feature.set_kind(v1::FEATURE_KIND_TIMESTAMP);
  const Values dates = Make(500, [](size_t i) { return 1.6e9 + 3600 * i; });
  EXPECT_EQ(Compare(Profiled(dates, feature), Values(500, 1.7e9)).distance, 0);
  EXPECT_TRUE(Compare(Profiled(dates, feature), Values(500, kMissing)).drift);
}

TEST(ColumnTest, ALongTailIsQuietUntilOneOfItsCategoriesTakesOver) {
  std::mt19937_64 engine(0);
  const auto draw = [&] { return static_cast<double>(engine() % 4000); };
  const Values training = Make(3000, [&](size_t) { return draw(); });
  v1::Feature feature = Categories(4000);
  feature.set_open_categories(true);
  const v1::Model model = Profiled(training, feature);
  EXPECT_EQ(FeatureBins(model)[0].size(), 32);
  // About half of the fresh rows have a category that training lacks.
  Values fresh = Make(3000, [&](size_t) {
    const double c = draw();
    return std::ranges::count(training, c) > 0 ? c : kUnseen;
  });
  EXPECT_FALSE(Compare(model, training).drift);
  EXPECT_FALSE(Compare(model, fresh).drift);
  const double rare = *std::ranges::find_if(
      training, [&](double c) { return std::ranges::count(training, c) == 1; });
  std::fill_n(fresh.begin(), 1000, rare);
  EXPECT_THAT(Compare(model, fresh).change,
              ::testing::StartsWith(absl::StrCat("rare categories such as c", rare, " in ")));
  EXPECT_TRUE(Compare(model, fresh).drift);
}

// With no least distance, only the bounds stand between chance and a false alarm.
TEST(ColumnTest, ChanceAloneRaisesFewerAlarmsThanItsShareOfOnePercent) {
  std::mt19937_64 engine(0);
  const auto draw = [&](size_t) { return std::floor(std::sqrt(engine() % 400)); };
  int alarms = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const v1::Model model =
        Profiled(Make(trial % 3 == 0 ? 50 : 300, draw), Categories(trial % 2 * 20));
    alarms += Compare(model, Make(trial % 5 == 0 ? 20 : 200, draw), 0).drift;
  }
  EXPECT_LE(alarms, 10);
}

TEST(ColumnTest, ARareStateCountsWhenItTriples) {
  for (const v1::Feature& feature : {Categories(2), v1::Feature()}) {
    const auto every = [](size_t step) {
      return Make(100'000, [step](size_t i) { return i % step == 0; });
    };
    const v1::Model model = Profiled(every(1000), feature);
    EXPECT_FALSE(Compare(model, every(400)).drift);
    EXPECT_TRUE(Compare(model, every(200)).drift);
    EXPECT_THAT(Compare(model, every(200)).change, MatchesRegex("(c1|> 0.*) in 0.1% → 0.5%"));
    EXPECT_FALSE(Compare(model, every(200), 0.5).drift);

    v1::Model older = model;
    older.mutable_profile()->mutable_features(0)->clear_states();
    EXPECT_FALSE(Compare(older, every(200)).drift);
  }
}

TEST(ColumnTest, IsStuckEvenAtACommonValueOnceChanceCannotExplainIt) {
  std::mt19937_64 engine(0);
  const v1::Model model = Profiled(Make(5000, [&](size_t) { return engine() % 20 == 0; }));
  EXPECT_FALSE(Compare(model, Values(100, 0)).drift);
  EXPECT_EQ(Compare(model, Values(400, 0)).change, "now always 0");
  EXPECT_TRUE(Compare(model, Values(400, 0)).drift);
  EXPECT_FALSE(Compare(Profiled(Values(100, 7)), Values(100'000, 7)).drift);
}

// A stationary process with a variance of 1, and a memory of about 100 rows.
Values Slow(size_t count, std::mt19937_64& engine) {
  std::normal_distribution<double> normal;
  double x = normal(engine);
  return Make(count, [&](size_t) { return x = 0.99 * x + 0.141 * normal(engine); });
}

TEST(HistoryTest, OrdinaryStretchesOfAnyLengthAreQuietAndBrokenOnesAreNot) {
  std::mt19937_64 engine(0);
  const Values training = Slow(12'000, engine);
  const v1::Model series = Profiled(training, {}, true), shuffled = Profiled(training);
  for (const size_t rows : {60, 300, 2000}) {
    int alarms = 0, naive = 0, caught = 0;
    for (int day = 0; day < 100; ++day) {
      const Values values = Slow(rows, engine);
      alarms += Compare(series, values).drift;
      naive += Compare(shuffled, values).drift;
      caught += Compare(series, Make(rows, [&](size_t i) { return values[i] + 8; })).drift;
      caught += Compare(series, Values(rows, values[0])).drift;
      caught += Compare(series, Values(rows, kMissing)).drift;
    }
    EXPECT_LE(alarms, 2) << rows;
    EXPECT_GE(naive, 40) << rows;
    EXPECT_GE(caught, 297) << rows;
  }
}

TEST(HistoryTest, IndependentRowsInTimeOrderGetNone) {
  std::mt19937_64 engine(0);
  int histories = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const uint64_t kinds = trial % 2 == 0 ? 2 : 1000;
    const Values values = Make(100 + 10 * trial, [&](size_t) { return engine() % kinds; });
    histories += FeatureBins(Profiled(values, {}, true))[0].history().stretch_rows() > 0;
  }
  EXPECT_LE(histories, 2);
}

TEST(HistoryTest, ABatchOfNewGroupsIsOrdinary) {
  std::mt19937_64 engine(0);
  std::normal_distribution<double> normal;
  const Values levels = Make(120, [&](size_t) { return normal(engine); });
  const auto visit = [&](size_t group) { return levels[group] + 0.1 * normal(engine); };
  Dataset data{.inputs = {1, Make(5000, [&](size_t i) { return visit(i % 100); })}};
  data.schema.add_features();
  std::vector<size_t> rows(5000);
  std::iota(rows.begin(), rows.end(), 0);
  for (const size_t row : rows) data.metadata.groups.push_back(row % 100);
  v1::Model model;
  *model.mutable_schema() = data.schema;
  *model.mutable_profile() = FitProfile(data, rows);
  for (size_t first = 100; first < 120; first += 4) {
    const Values batch = Make(200, [&](size_t i) { return visit(first + i % 4); });
    EXPECT_FALSE(Compare(model, batch).drift);
    EXPECT_TRUE(Compare(Profiled(data.inputs.values), batch).drift);
  }
}

TEST(BinsTest, DecilesKeepRareValuesApartFromACommonOne) {
  const auto labels = [](const Values& training) {
    const Bins bins = FeatureBins(Profiled(training))[0].Deciles();
    std::vector<std::string> all;
    all.reserve(bins.size());
    for (size_t bin = 0; bin < bins.size(); ++bin) {
      all.push_back(bins.Label(bin) + " " + Percent(bins.Expected(bin)));
    }
    return all;
  };
  EXPECT_THAT(labels(Make(100, [](size_t i) { return i >= 4; })),
              ElementsAre("≤ 0 4%", "≤ 1 96%", "> 1 0%", "(missing) 0%"));
  EXPECT_THAT(labels({0, 0, 0, kMissing}),
              ElementsAre("< 0 0%", "≤ 0 75%", "> 0 0%", "(missing) 25%"));
  const auto even = labels(Make(1000, [](size_t i) { return i + 1; }));
  EXPECT_EQ(even.size(), 11);
  EXPECT_EQ(even[2], "≤ 300 10%");
}

TEST(ProfileTest, ADamagedOneIsRefused) {
  const auto valid = [](const v1::Feature& feature, const auto& spoil) {
    v1::Model model = Profiled({0, 1, 1}, feature);
    spoil(*model.mutable_profile()->mutable_features(0));
    return ValidateProfile(model).ok();
  };
  EXPECT_FALSE(valid({}, [](v1::Distribution& d) { d.mutable_counts()->RemoveLast(); }));
  EXPECT_FALSE(valid({}, [](v1::Distribution& d) { d.set_edges(0, NAN); }));
  EXPECT_FALSE(valid({}, [](v1::Distribution& d) { d.set_edges(0, 5); }));
  EXPECT_FALSE(valid({}, [](v1::Distribution& d) { d.set_counts(0, -1); }));
  EXPECT_FALSE(valid({}, [](v1::Distribution& d) { d.mutable_states()->add_counts(0); }));
  EXPECT_FALSE(valid({}, [](v1::Distribution& d) { d.mutable_states()->set_edges(0, 5); }));
  EXPECT_FALSE(valid(
      {}, [](v1::Distribution& d) { d.mutable_states()->mutable_history()->set_stretch_rows(9); }));
  EXPECT_FALSE(valid(
      {}, [](v1::Distribution& d) { d.mutable_states()->mutable_runs()->set_other_rows(0); }));
  EXPECT_FALSE(valid(Categories(2), [](v1::Distribution& d) { d.set_categories(0, 2); }));
}

PValueVerdict JudgeScores(const Values& held_out, const Values& batch) {
  v1::Model model;
  v1::Calibration& calibration = *model.mutable_calibration();
  calibration.set_false_alarm_rate(0.01);
  calibration.mutable_ood_scores()->Assign(held_out.begin(), held_out.end());
  Predictions answers{.rows = batch.size(), .error = std::vector<std::string>(batch.size())};
  for (const double score : batch) {
    const auto above = std::ranges::count_if(held_out, [&](double s) { return s >= score; });
    answers.ood_p_value.push_back(static_cast<double>(1 + above) / (1.0 + held_out.size()));
    answers.is_ood.push_back(answers.ood_p_value.back() <= 0.01);
  }
  return JudgePValues(model, answers);
}

TEST(PValueTest, TellsStrangerRowsFromOnesThatAreTooFamiliar) {
  const Values held_out = Make(999, [](size_t i) { return i; });
  const auto moved = [&](double by) {
    return JudgeScores(held_out, Make(999, [by](size_t i) { return std::min(i + by, 900.0); }));
  };
  EXPECT_FALSE(moved(50).unfamiliar() || moved(50).too_familiar());
  EXPECT_TRUE(moved(200).unfamiliar() && !moved(200).too_familiar());
  EXPECT_TRUE(moved(-200).too_familiar() && !moved(-200).unfamiliar());
  EXPECT_NEAR(moved(200).low.size, 0.2, 0.01);

  const PValueVerdict few =
      JudgeScores(held_out, Make(999, [](size_t i) { return i % 16 == 0 ? 2000 : i; }));
  EXPECT_TRUE(few.flagged.drift() && !few.low.drift());
}

TEST(PValueTest, TiedScoresAreNotTooFamiliar) {
  const Values tied = Make(1000, [](size_t i) { return i / 400; });
  EXPECT_FALSE(JudgeScores(tied, tied).too_familiar());
}

}  // namespace
}  // namespace farpoint
