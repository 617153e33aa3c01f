#include "model/calibration/window.h"

#include <gmock/gmock.h>

#include "tests/flag/tables.h"

namespace farpoint::testing {
namespace {

using ::testing::HasSubstr;

// Skewed scores, each correlated with the one before.
class Stream {
 public:
  Stream(uint64_t seed, double correlation) : dice_(seed), correlation_(correlation) {}
  double Next() {
    state_ = correlation_ * state_ + std::sqrt(1 - correlation_ * correlation_) * dice_.Normal();
    return std::exp(state_ / 3);
  }

  v1::ModelSummary Calibrate(int rows, double rate) {
    v1::ModelSummary summary;
    for (int i = 0; i < rows; ++i) summary.add_calibration_scores(Next());
    summary.set_false_alarm_rate(rate);
    summary.set_calibration_in_time_order(correlation_ > 0);
    return summary;
  }

 private:
  Dice dice_;
  double correlation_, state_ = 0;
};

// Over 40 calibrations: the share of alarms in rows [first, end) of a stream.
double AlarmRate(double correlation, int held_out, int rows, int first, int end, double shift = 0) {
  double alarms = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Stream stream(seed, correlation);
    Window window = Window::Create(stream.Calibrate(held_out, 0.05), rows, {}).value();
    for (int i = 0; i < end; ++i) alarms += window.Add(stream.Next() + shift).alarm && i >= first;
  }
  return alarms / (40.0 * (end - first));
}

TEST(WindowTest, KeepsTheRate) {
  EXPECT_NEAR(AlarmRate(0, 500, 1, 0, 2000), 0.05, 0.01);
  EXPECT_NEAR(AlarmRate(0, 500, 10, 0, 5000), 0.05, 0.01);
  EXPECT_NEAR(AlarmRate(0, 100, 50, 0, 20'000), 0.05, 0.03);
  EXPECT_NEAR(AlarmRate(0.9, 3000, 10, 10, 5000), 0.05, 0.015);
}

TEST(WindowTest, OneGrossRowRaisesNoAlarmButARunOfThemDoes) {
  Window window = Window::Create(Stream(0, 0).Calibrate(99, 0.01), 100, {}).value();
  EXPECT_TRUE(window.Add(1e6).alarm);
  for (int i = 0; i < 98; ++i) window.Add(1);
  EXPECT_FALSE(window.Add(1).alarm);
  for (int i = 0; i < 30; ++i) window.Add(1e6);
  EXPECT_TRUE(window.Add(1).alarm);
}

TEST(WindowTest, JudgesTheFirstRowsOnThoseSoFar) {
  EXPECT_LT(AlarmRate(0, 2000, 5000, 0, 5), 0.12);
  EXPECT_GT(AlarmRate(0, 2000, 5000, 3, 5, 1), 0.95);
}

TEST(WindowTest, CatchesAShiftTooSmallForOneRow) {
  EXPECT_LT(AlarmRate(0, 500, 1, 0, 200, 0.25), 0.2);
  EXPECT_GT(AlarmRate(0, 500, 40, 40, 200, 0.25), 0.95);
}

TEST(WindowTest, ItsScoreIsTheMeanAndForgetsAGrossRow) {
  v1::ModelSummary summary;
  for (int i = 0; i <= 100; ++i) summary.add_calibration_scores(i);
  Window window = Window::Create(summary, 3, 0.2).value();
  std::vector<OutputColumn> answers = {
      {.name = "ood_score", .numbers = {2, 4, kMissing, 1e300, 3, 6, 9}}};
  ASSERT_TRUE(window.Extend(answers).ok());
  const double error = 101, gross = 120;
  const std::vector<double> means = {
      2, 3, (6 + error) / 3, (4 + error + gross) / 3, (error + gross + 3) / 3, (gross + 9) / 3, 6};
  EXPECT_THAT(answers[1].numbers, ::testing::Pointwise(::testing::DoubleNear(1e-9), means));
  EXPECT_THAT(answers[2].numbers, ::testing::ElementsAre(0, 0, 0, 1, 1, 0, 0));
}

TEST(WindowTest, SaysWhatItLacks) {
  const auto warning = [](double correlation, int held_out) {
    return Window::Create(Stream(0, correlation).Calibrate(held_out, 0.01), 10, {})->Warning();
  };
  EXPECT_THAT(warning(0.5, 989), HasSubstr("calibrate on 990 rows"));
  EXPECT_EQ(warning(0.5, 990), "");
  EXPECT_EQ(warning(0, 200), "");
  EXPECT_THAT(Window::Create({}, 10, 0.1).status().ToString(), HasSubstr("farpoint calibrate"));
  EXPECT_FALSE(Window::Create(Stream(0, 0).Calibrate(99, 0.01), 10'001, {}).ok());
}

}  // namespace
}  // namespace farpoint::testing
