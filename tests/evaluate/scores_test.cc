#include "evaluate/scores.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

namespace farpoint {
namespace {

TEST(Scores, RegressionMatchesAHandCalculation) {
  v1::Schema schema;
  schema.set_task(v1::TASK_REGRESSION);
  const Predictions predictions{.rows = 4,
                                .error = {"", "", "", "bad"},
                                .is_ood = {0, 1, 0, 1},
                                .mean = {1, 3, 0, kMissing},
                                .variance = {1, 1, 1, kMissing},
                                .lower = {-1, 1, -2, kMissing},
                                .upper = {3, 5, 2, kMissing}};
  const Rows targets{1, {2, 0, kMissing, 5}};
  const Scores all = Score(schema, predictions, targets);
  EXPECT_EQ(all.rows, 3);
  EXPECT_DOUBLE_EQ(all.flagged_rate, 1.0 / 3);
  EXPECT_DOUBLE_EQ(all.rmse, std::sqrt(5));
  EXPECT_DOUBLE_EQ(all.mrae, 0.5);
  EXPECT_DOUBLE_EQ(all.coverage, 0.5);
  EXPECT_DOUBLE_EQ(all.log_likelihood, -std::log(2 * std::numbers::pi) / 2 - 2.5);
  EXPECT_DOUBLE_EQ(Score(schema, predictions, targets, RowSet::kFlagged).rmse, 3);
  EXPECT_DOUBLE_EQ(Score(schema, predictions, targets, RowSet::kUnflagged).rmse, 1);
  EXPECT_TRUE(std::isnan(Score(schema, predictions, {}).rmse));
}

TEST(Scores, ClassificationMatchesAHandCalculation) {
  v1::Schema schema;
  schema.set_task(v1::TASK_CLASSIFICATION);
  schema.add_classes("no");
  schema.add_classes("yes");
  const Predictions predictions{.rows = 4,
                                .error = {"", "", "", ""},
                                .is_ood = {0, 0, 0, 0},
                                .predicted_class = {0, 1, 1, 1},
                                .probabilities = {0.9, 0.1, 0.1, 0.9, 0.3, 0.7, 0.3, 0.7}};
  const Scores scores = Score(schema, predictions, {1, {0, 0, 1, kUnseen}});
  EXPECT_DOUBLE_EQ(scores.accuracy, 0.5);
  EXPECT_DOUBLE_EQ(scores.auc, 0.5);
  EXPECT_NEAR(scores.log_likelihood, std::log(0.9 * 0.1 * 0.7) / 3, 1e-12);
  EXPECT_NEAR(scores.calibration_error, (0.4 + 0.2) / 2, 1e-12);
}

TEST(Separate, AurocIsTheShareOfPairsInOrder) {
  std::mt19937 random(0);
  std::vector<double> negatives(70), positives(40);
  for (double& score : negatives) score = random() % 10;
  for (double& score : positives) score = 3 + random() % 10;
  double pairs = 0;
  for (const double low : negatives) {
    for (const double high : positives) pairs += low == high ? 0.5 : low < high;
  }
  positives.push_back(kMissing);
  EXPECT_NEAR(Separate(negatives, positives).auroc, pairs / (70 * 40), 1e-12);
}

TEST(Separate, FindsTheFalseAlarmsThatCatch95Percent) {
  std::vector<double> positives(18, 10);
  positives.insert(positives.end(), {2.5, 0});
  EXPECT_DOUBLE_EQ(Separate({1, 2, 3, 4}, positives).fpr_at_95_tpr, 0.5);
  EXPECT_TRUE(std::isnan(Separate({}, positives).auroc));
}

}  // namespace
}  // namespace farpoint
