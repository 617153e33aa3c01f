// What the flag and the intervals promise, checked from outside through Train and Predictor.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "farpoint/predictor.h"
#include "tests/support/models.h"
#include "train/train.h"

namespace farpoint::testing {
namespace {

std::shared_ptr<const Predictor> Fit(TrainJob job) {
  job.options.inducing = 8;
  job.options.steps = 50;
  return Predictor::Create(Train(std::move(job)).value().model).value();
}

// The chance that a faulty row outscores an ordinary one.
double Auroc(const std::vector<double>& ordinary, const std::vector<double>& faulty) {
  double wins = 0;
  for (const double f : faulty) {
    for (const double o : ordinary) wins += f > o ? 1 : f == o ? 0.5 : 0;
  }
  return wins / static_cast<double>(ordinary.size() * faulty.size());
}

// x3 is x2 - x1 with a noise of 0.3. Moved by four times that, it mostly stays in its own range,
// and the best possible score for a shift of either sign has an AUROC of 0.995.
TEST(PromisesTest, ABrokenRelationIsRankedAboveOrdinaryRows) {
  const Rows ordinary = RegressionData(400, 1).inputs;
  Rows faulty = RegressionData(400, 2).inputs;
  for (size_t i = 0; i < faulty.size(); ++i) faulty[i][2] += i % 2 == 0 ? 1.2 : -1.2;
  for (const auto score : {v1::OOD_SCORE_KIND_COMBINED, v1::OOD_SCORE_KIND_SUPPORT}) {
    const auto predictor = Fit({RegressionData(1500), {.ood_score = score}});
    EXPECT_GT(Auroc(predictor->Predict(ordinary)->ood_score, predictor->Predict(faulty)->ood_score),
              0.92)
        << score;
  }
}

TEST(PromisesTest, TheSupportScoreIgnoresTheTarget) {
  const Dataset data = RegressionData(300);
  Dataset other = data;
  other.targets = RegressionData(300, 1).targets;
  const Rows rows = RegressionData(20, 2).inputs;
  const TrainOptions options{.ood_score = v1::OOD_SCORE_KIND_SUPPORT};
  const Predictions first = Fit({data, options})->Predict(rows).value();
  const Predictions second = Fit({other, options})->Predict(rows).value();
  EXPECT_EQ(first.ood_score, second.ood_score);
  EXPECT_NE(first.distributional_entropy, second.distributional_entropy);
}

TEST(PromisesTest, APValueIsTheExactRankAmongTheCalibrationRows) {
  const Dataset held_out = RegressionData(99, 1);
  const auto predictor = Fit({RegressionData(300), {}, held_out});
  const Predictions own = predictor->Predict(held_out.inputs, {.false_alarm_rate = 0.05}).value();
  // Each ties with itself, so the four highest have p-values from 0.02 to 0.05.
  EXPECT_EQ(std::ranges::count(own.is_ood, 1), 4);
  const Predictions fresh = predictor->Predict(RegressionData(200, 2).inputs).value();
  for (size_t i = 0; i < fresh.rows; ++i) {
    const auto above =
        std::ranges::count_if(own.ood_score, [&](double s) { return s >= fresh.ood_score[i]; });
    ASSERT_DOUBLE_EQ(fresh.ood_p_value[i], static_cast<double>(1 + above) / 100);
  }
}

TEST(PromisesTest, AnIntervalReachesTheExactRankAmongTheCalibrationRows) {
  const Dataset held_out = RegressionData(100, 1);
  const auto predictor = Fit({RegressionData(300), {.plain = true}, held_out});
  const Predictions p = predictor->Predict(held_out.inputs, {.interval_level = 0.9}).value();
  int covered = 0;
  for (size_t i = 0; i < p.rows; ++i) {
    const double y = held_out.targets[i][0];
    covered += p.lower[i] - 1e-9 <= y && y <= p.upper[i] + 1e-9;
  }
  EXPECT_EQ(covered, 91);  // ⌈0.9 (n + 1)⌉, and not 0.9 n.
}

}  // namespace
}  // namespace farpoint::testing
