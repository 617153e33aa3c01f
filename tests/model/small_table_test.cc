#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "data/table/folds.h"
#include "farpoint/predictor.h"
#include "model/gp/additive.h"
#include "model/gp/cholesky.h"
#include "model/gp/tensors.h"
#include "model/memory/fit_exact.h"
#include "tests/model/fixtures.h"

namespace farpoint::testing {
namespace {

v1::ExactGp KernelOfKind(bool ranks) {
  v1::ExactGp gp;
  if (ranks) gp.add_warps();
  return gp;
}

TEST(ExactGpTest, ABlockedSolveUndoesAProduct) {
  Random random(0);
  for (const Index order : {5, 192, 450}) {
    const Matrix covariance = Gram(random.Normal(order + 20, order)), x = random.Normal(order, 3);
    EXPECT_LT(Gap(SolvePositiveDefinite(covariance, Product(covariance, x)).value(), x), 1e-8);
  }
}

TEST(ExactGpTest, ItsKernelsAreTheirFormulas) {
  const Matrix left = Random(0).Normal(9, 5), right = Random(1).Normal(21, 5);
  ForEachTarget([&] {
    Matrix smooth, stepped;
    WriteKernel(KernelOfKind(false), left, simd::Packed<double>(Transposed(right)), smooth);
    WriteKernel(KernelOfKind(true), left, simd::Packed<double>(Transposed(right)), stepped);
    for (Index i = 0; i < left.rows(); ++i) {
      for (Index k = 0; k < right.rows(); ++k) {
        EXPECT_NEAR(smooth(i, k), std::exp(-(left.row(i) - right.row(k)).squaredNorm() / 2), 1e-12);
        EXPECT_NEAR(stepped(i, k), std::exp(-(left.row(i) - right.row(k)).lpNorm<1>()), 1e-12);
      }
    }
  });
}

TEST(ExactGpTest, TheObjectivesSlopesMatchFiniteDifferences) {
  constexpr double kStep = 1e-6, kNoise = 0.2;
  Random random(0);
  WeightedRows rows{random.Normal(12, 3), random.Normal(12, 2), random.Normal(12, 1).array().exp()};
  for (const bool ranks : {false, true}) {
    const auto at = [&](double noise) {
      return ExactObjective(KernelOfKind(ranks), rows, noise).value();
    };
    const KernelSlopes slopes = at(kNoise);
    EXPECT_NEAR(slopes.log_noise, (at(kNoise * (1 + kStep)).value - slopes.value) / kStep, 1e-4);
    for (Index i = 0; i < rows.x.size(); ++i) {
      rows.x.data()[i] += kStep;
      EXPECT_NEAR(slopes.coordinates.data()[i], (at(kNoise).value - slopes.value) / kStep, 1e-4);
      rows.x.data()[i] -= kStep;
    }
  }
}

TEST(ExactGpTest, TheLeaveOneOutObjectiveIsThatOfLeavingEachOut) {
  Random random(0);
  const WeightedRows rows{random.Normal(8, 2), random.Normal(8, 1), Matrix::Ones(8, 1)};
  Matrix kernel;
  WriteKernel(KernelOfKind(true), rows.x, simd::Packed<double>(Transposed(rows.x)), kernel);
  kernel.diagonal().array() += 0.3;
  double squares = 0;
  for (size_t i = 0; i < 8; ++i) {
    const Indices others = Without(AllRows(8), {i});
    const Matrix solved =
        SolvePositiveDefinite(kernel(others, others), rows.y(others, Eigen::all)).value();
    squares += std::pow(rows.y(i, 0) - Product(kernel(Indices{i}, others), solved)(0, 0), 2);
  }
  EXPECT_NEAR(ExactObjective(KernelOfKind(true), rows, 0.3)->value, -4 * std::log(squares), 1e-9);
}

TEST(AdditiveTest, AWideRegressionIsTheRidgeSolution) {
  const Matrix x = Random(0).Normal(10, 40);
  std::vector<double> y(10);
  for (size_t i = 0; i < y.size(); ++i) y[i] = x(i, 0) > 0;
  AdditiveModel model(x, RowLikelihood::Logistic(y), {});
  model.Fit(0);
  // At the optimum the likelihood's pull on each weight equals the prior's.
  Matrix slopes(10, 1);
  for (size_t i = 0; i < y.size(); ++i)
    slopes(i, 0) = y[i] - 1 / (1 + std::exp(-model.scores()[i]));
  EXPECT_LT(Gap(Product(Transposed(x), ViewOf(slopes)), 41 * model.weights().topRows(40)), 1e-6);
}

TEST(FoldsTest, StratifiedFoldsShareARareClassAndKeepGroupsWhole) {
  Dataset data = Table(100, 0, [](Random& r) { return std::vector{Normal(r), Normal(r), 0.0}; });
  data.schema.add_classes("common");
  data.schema.add_classes("rare");
  for (size_t i = 0; i < 100; ++i) {
    data.targets.values[i] = i < 10;
    data.metadata.groups.push_back(i / 2);
  }
  for (const Indices& fold : Folds(data).Stratified(AllRows(100), 5, 7)) {
    ASSERT_EQ(fold.size(), 20);
    EXPECT_EQ(std::ranges::count_if(fold, [](size_t row) { return row < 10; }), 2);
    for (size_t i = 0; i < fold.size(); i += 2) EXPECT_EQ(fold[i] / 2, fold[i + 1] / 2);
  }
}

TEST(FoldsTest, ResamplingGivesEachClassItsWeight) {
  Rows labels{1};
  for (size_t i = 0; i < 220; ++i) {
    labels.values.push_back(i % 2);
    labels.weights.push_back(i % 2 == 0 ? 10 : 1);
  }
  const Indices rows = ResampleByWeight(AllRows(220), labels);
  EXPECT_EQ(rows.size(), 220);
  EXPECT_TRUE(std::ranges::is_sorted(rows));
  EXPECT_EQ(std::ranges::count_if(rows, [](size_t row) { return row % 2 == 1; }), 20);
}

v1::Model CrossFitted(const Dataset& data, int threads = 1) {
  return Train({data, {.inducing = 8, .threads = threads}}).value().model;
}

// The target is a thin direction of inputs that nearly repeat each other, as in spectra.
Dataset Collinear(size_t rows, uint64_t seed) {
  return Table(rows, seed, [](Random& r) {
    const double wide = Normal(r), thin = Normal(r);
    return std::vector{wide, wide + 0.01 * thin, wide + 0.01 * Normal(r), thin + 0.1 * Normal(r)};
  });
}

TEST(CrossFitTest, RowsThatRepeatGetEvenPValues) {
  const auto answers = [](size_t rows, uint64_t seed) {
    return Table(rows, seed, [](Random& r) {
      const auto answer = [&] { return std::clamp(std::round(Normal(r) + 3.5), 1.0, 5.0); };
      const std::vector x = {answer(), answer(), answer()};
      return std::vector{x[0], x[1], x[2], x[0] + x[1] + x[2] + Normal(r) / 2};
    });
  };
  const std::vector<double> p = Ask(CrossFitted(answers(600, 0)), answers(2000, 1)).ood_p_value;
  for (const double level : {0.05, 0.25, 0.5, 0.75}) {
    const double share = std::ranges::count_if(p, [&](double x) { return x <= level; }) / 2000.0;
    EXPECT_NEAR(share, level, 0.02 + level / 8);
  }
}

TEST(CrossFitTest, EveryRowTrainsAndCalibratesWhateverTheThreads) {
  const Dataset data = Collinear(60, 0), fresh = Collinear(1000, 1);
  const v1::Model model = CrossFitted(data);
  EXPECT_EQ(model.training().rows(), 60);
  EXPECT_EQ(model.calibration().ood_scores_size(), 60);
  EXPECT_EQ(model.SerializeAsString(), CrossFitted(data, 3).SerializeAsString());
  const Scores scores = ScoreOn(model, fresh);
  EXPECT_LT(scores.rmse, 0.2);
  EXPECT_GT(scores.coverage, 0.88);
  EXPECT_LT(scores.flagged_rate, 0.06);

  const Predictions all = Ask(model, fresh);
  EXPECT_EQ(Bits(model.schema(), Ask(model, Subset(fresh, {37})))[0],
            Bits(model.schema(), all)[37]);
  Dataset far = Subset(fresh, {0});
  std::ranges::fill(far.inputs.values, 30);
  const Predictions odd = Ask(model, far);
  EXPECT_EQ(odd.is_ood[0], 1);
  EXPECT_GT(odd.variance_nonparametric[0], 10 * all.variance_nonparametric[0]);
  EXPECT_GT(odd.distributional_entropy[0], all.distributional_entropy[0]);
}

// With many more inputs than bear on the target, a kernel that was chosen on all rows would flatter
// itself on them.
TEST(CrossFitTest, IntervalsHoldAmongInputsOfNoise) {
  const auto draw = [](Random& r) {
    const Matrix row = r.Normal(1, 31);
    return std::vector(row.data(), row.data() + row.size());
  };
  double coverage = 0;
  for (uint64_t seed = 0; seed < 4; ++seed)
    coverage += ScoreOn(CrossFitted(Table(40, seed, draw)), Table(500, 9, draw)).coverage / 4;
  EXPECT_GT(coverage, 0.91);
}

TEST(CrossFitTest, ASpoiltExactGpIsRefused) {
  const v1::Model model = CrossFitted(Collinear(30, 0));
  ASSERT_GT(model.exact_gps().gps_size(), 0);
  const std::vector<std::function<void(v1::ExactGps&)>> spoilers = {
      [](v1::ExactGps& all) { all.mutable_points()->set_rows(31); },
      [](v1::ExactGps& all) { all.clear_base(); },
      [](v1::ExactGps& all) { all.mutable_gps(0)->add_warps(); },
      [](v1::ExactGps& all) { all.mutable_gps(0)->clear_weights(); },
      [](v1::ExactGps& all) {
        all.mutable_gps(0)->mutable_coefficients()->set_values(0, kMissing);
      }};
  for (const auto& spoil : spoilers) {
    v1::Model spoilt = model;
    spoil(*spoilt.mutable_exact_gps());
    EXPECT_FALSE(Predictor::Create(spoilt).ok());
  }
}

}  // namespace
}  // namespace farpoint::testing
