#include <gmock/gmock.h>

#include <Eigen/Cholesky>
#include <numeric>

#include "farpoint/model_file.h"
#include "farpoint/predictor.h"
#include "model/gp/tensors.h"
#include "model/memory/fit.h"
#include "model/memory/residual_gp.h"
#include "tests/model/fixtures.h"

namespace farpoint::testing {
namespace {

// Twelve points, two of them equal, all of which are neighbours.
v1::Memory SmallMemory(Index outputs) {
  Random random(1);
  Matrix points = random.Normal(12, 3);
  points.row(5) = points.row(4);
  v1::Memory stored;
  Store(points, stored.mutable_points());
  Store(random.Normal(12, outputs), stored.mutable_residuals());
  Store(Matrix{{0.3, 1.1, 0.6}}, stored.mutable_weights());
  stored.set_neighbours(12);
  stored.set_signal(0.8);
  stored.set_noise(0.1);
  stored.set_degrees_of_freedom(5);
  return stored;
}

Matrix Covariance(const v1::Memory& stored, const Matrix& points) {
  return Matrix::NullaryExpr(points.rows(), points.rows(), [&](Index i, Index j) {
    const double distance =
        (points.row(i) - points.row(j)).cwiseProduct(ToMatrix(stored.weights())).norm();
    return stored.signal() * std::exp(-distance) + (i == j ? stored.noise() : 0);
  });
}

TEST(MemoryTest, MatchesADenseGp) {
  const v1::Memory stored = SmallMemory(2);
  const std::vector<double> z = {0.2, -0.4, 1.0};
  Matrix points(13, 3);
  points << ToMatrix(stored.points()), Matrix::Map(z.data(), 1, 3);
  const Matrix k = Covariance(stored, points), r = ToMatrix(stored.residuals());
  const Matrix inverse = k.topLeftCorner(12, 12).llt().solve(Matrix::Identity(12, 12));
  const Matrix c = k.bottomLeftCorner(1, 12), mean = c * inverse * r;
  ForEachTarget([&] {
    LocalGp gp;
    ResidualGp(stored).Condition(z, {}, gp);
    EXPECT_LT(Gap(Matrix::Map(gp.mean.data(), 1, 2), mean), 1e-6);
    EXPECT_NEAR(gp.variance, k(12, 12) - (c * inverse * c.transpose())(0, 0), 1e-6);
    EXPECT_NEAR(gp.misfit, (r.transpose() * inverse * r).trace(), 1e-4);
  });
}

double Loss(const v1::Memory& stored, ResidualLoss loss, std::span<double> gradient) {
  Indices sets(12);
  std::iota(sets.begin(), sets.end(), 0);
  LocalGp gp;
  return LeaveOneOutLoss(ResidualGp(stored), stored, loss, 11, sets, gp, gradient);
}

TEST(MemoryTest, TheLossIsARatioOfStudentTDensities) {
  const v1::Memory stored = SmallMemory(1);
  const auto log_density = [&](Index n) {
    const Eigen::LLT<Matrix> k(Covariance(stored, ToMatrix(stored.points()).topRows(n)));
    const Matrix r = ToMatrix(stored.residuals()).topRows(n);
    const double nu = stored.degrees_of_freedom(), misfit = (r.transpose() * k.solve(r))(0, 0);
    return std::lgamma((nu + n) / 2) - n / 2.0 * std::log(nu * std::numbers::pi) -
           k.matrixLLT().diagonal().array().log().sum() - (nu + n) / 2 * std::log1p(misfit / nu);
  };
  std::vector<double> gradient(6);
  EXPECT_NEAR(Loss(stored, ResidualLoss::kStudentT, gradient), log_density(11) - log_density(12),
              1e-5);
}

TEST(MemoryTest, GradientsMatchFiniteDifferences) {
  // As in a fit, the search is older than the weights.
  const auto loss_after = [](v1::Memory stored, ResidualLoss loss, int k, double step) {
    const ResidualGp memory(stored);
    const double factor = std::exp(step);
    if (k < 3) stored.mutable_weights()->set_values(k, factor * stored.weights().values(k));
    if (k == 3) stored.set_signal(factor * stored.signal());
    if (k == 4) stored.set_noise(factor * stored.noise());
    if (k == 5) stored.set_degrees_of_freedom(factor * stored.degrees_of_freedom());
    LocalGp gp;
    std::vector<double> unused(6);
    return LeaveOneOutLoss(memory, stored, loss, 11, AllRows(12), gp, unused);
  };
  for (const ResidualLoss loss : {ResidualLoss::kStudentT, ResidualLoss::kSquaredError}) {
    for (const Index outputs : {1, 3}) {
      const v1::Memory stored = SmallMemory(outputs);
      std::vector<double> gradient(6);
      Loss(stored, loss, gradient);
      for (int k = 0; k < 6; ++k) {
        const double rise = loss_after(stored, loss, k, 1e-5) - loss_after(stored, loss, k, -1e-5);
        EXPECT_NEAR(gradient[k], rise / 2e-5, 1e-6) << k;
      }
    }
  }
}

// Far finer than 16 inducing points can follow. x2 is of no use.
Dataset Ripples(size_t rows, uint64_t seed) {
  return Table(rows, seed, [](Random& random) {
    const double x = random.Uniform();
    return std::vector{x, Normal(random), std::sin(150 * x) + 0.1 * Normal(random)};
  });
}

Dataset RippleClasses(size_t rows, uint64_t seed) {
  Dataset data = Ripples(rows, seed);
  data.schema.set_task(v1::TASK_CLASSIFICATION);
  for (const char* label : {"low", "middle", "high"}) data.schema.add_classes(label);
  for (double& y : data.targets.values) y = (y > -0.5) + (y > 0.5);
  return data;
}

class RememberingTest : public ::testing::TestWithParam<const char*> {};

TEST_P(RememberingTest, FitsFineStructureWithTheSameBitsInAnyBatch) {
  const v1::Model model = QuickModel(Ripples(1500, 0), {.family = GetParam(), .steps = 100});
  Dataset fresh = Ripples(300, 1);
  ASSERT_TRUE(model.has_memory());
  EXPECT_LT(ScoreOn(model, fresh).rmse, 0.2);  // The target's deviation is 0.7, and its noise 0.1.

  fresh.inputs[3][0] = kMissing;
  fresh.inputs[4][0] = 1e30;
  const PredictOptions options{.detail = true, .allow_missing = true};
  const auto predictor = Predictor::Create(ParseModel(SerializeModel(model)).value()).value();
  ThreadPool pool(3);
  ForEachTarget([&] {
    const Predictions all = predictor->Predict(fresh.inputs, options, &pool).value();
    EXPECT_THAT(all.error, ::testing::Each(""));
    const auto batch = Bits(fresh.schema, all);
    for (size_t row = 0; row < 40; ++row) {
      const Predictions alone = predictor->Predict(Subset(fresh, {row}).inputs, options).value();
      ASSERT_EQ(Bits(fresh.schema, alone)[0], batch[row]);
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Families, RememberingTest, ::testing::Values("ddgp", "dvmgp", "svgp"));

TEST(MemoryTest, ServesClassesToo) {
  const v1::Model model = QuickModel(RippleClasses(1500, 0), {.steps = 100});
  const Scores scores = ScoreOn(model, RippleClasses(1000, 1));
  EXPECT_GT(scores.accuracy, 0.8);
  EXPECT_LT(scores.calibration_error, 0.08);
}

TEST(MemoryTest, IsBoundedOrAbsentAsAsked) {
  const Dataset data = Ripples(2000, 0);
  EXPECT_EQ(QuickModel(data, {.steps = 50, .memory = 1400}).memory().points().rows(), 1400);
  EXPECT_FALSE(QuickModel(data, {.steps = 50, .holdout = 0}).has_memory());
  EXPECT_TRUE(QuickModel(data, {.steps = 50, .holdout = 0, .memory = 600}).has_memory());

  const v1::Model forgetful = QuickModel(data, {.steps = 50, .memory = 0});
  EXPECT_FALSE(forgetful.has_memory());
  const v1::KeptRows& kept = forgetful.kept_rows();
  ASSERT_EQ(kept.numbers_size(), data.inputs.size());
  EXPECT_EQ(kept.targets().values(7), data.targets[kept.numbers(7) - 1][0]);

  // A file's numbers are stored as they are, so a row's would be found in its bytes.
  const auto holds_a_row = [&](const v1::Model& model) {
    const std::string bytes = SerializeModel(model);
    const auto found = std::ranges::count_if(data.targets.values, [&](double y) {
      return bytes.find(reinterpret_cast<const char*>(&y), 0, sizeof y) != std::string::npos;
    });
    return found > 0 || bytes.size() > data.inputs.values.size() * sizeof(float) * 2;
  };
  EXPECT_TRUE(holds_a_row(forgetful));
  EXPECT_FALSE(holds_a_row(QuickModel(
      data, {.inducing = 4, .steps = 50, .ood_score = v1::OOD_SCORE_KIND_ENTROPY, .memory = 0})));
}

// Each group sits in a place of its own, and has an offset of its own. A memory that had learned to
// copy from the row next door would be sure, and wrong, in a new group.
TEST(MemoryTest, KeepsItsCoverageInNewGroups) {
  const auto grouped = [](size_t groups, uint64_t seed) {
    size_t row = 0;
    double place = 0, offset = 0;
    Dataset data = Table(5 * groups, seed, [&](Random& random) {
      if (row++ % 5 == 0) std::tie(place, offset) = std::tuple{Normal(random), Normal(random)};
      return std::vector{place + 1e-4 * Normal(random), place + offset + 0.05 * Normal(random)};
    });
    for (size_t i = 0; i < 5 * groups; ++i) data.metadata.groups.push_back(i / 5);
    return data;
  };
  const Scores scores =
      ScoreOn(QuickModel(grouped(1200, 0), {.steps = 100, .holdout = 0.5}), grouped(1000, 1));
  EXPECT_NEAR(scores.coverage, 0.95, 0.04);
  EXPECT_LT(scores.rmse, 1.08);  // The offsets' deviation is 1.
}

// The same for a series whose level wanders, beside an input that wanders too.
TEST(MemoryTest, KeepsItsCoverageLaterInASeries) {
  double x = 0, level = 0;
  const Dataset series = Table(24'000, 0, [&](Random& random) {
    x = 0.9 * x + 0.44 * Normal(random);
    level = 0.8 * level + 0.6 * Normal(random);
    return std::vector{x, 2 * x + level};
  });
  Indices past(16'000), future(8000);
  std::iota(past.begin(), past.end(), 0);
  std::iota(future.begin(), future.end(), 16'000);
  const Scores scores = ScoreOn(
      QuickModel(Subset(series, past), {.steps = 100, .holdout = 0.6, .split = v1::SPLIT_LAST}),
      Subset(series, future));
  EXPECT_NEAR(scores.coverage, 0.95, 0.04);
  EXPECT_LT(scores.rmse, 1.08);
}

}  // namespace
}  // namespace farpoint::testing
