#include <gtest/gtest.h>

#include "model/gp/ops.h"
#include "model/gp/tensors.h"
#include "tests/model/fixtures.h"
#include "train/optimise/gradient.h"
#include "train/optimise/objective.h"

namespace farpoint::testing {
namespace {

class GradientTest : public ::testing::TestWithParam<Case> {
 protected:
  GradientTest() {
    Random random(2);
    for (Parameter* parameter : network_.parameters()) {
      Matrix& raw = parameter->raw;
      raw += 0.1 * random.Normal(raw.rows(), raw.cols()).cwiseAbs();
    }
  }

  Var Elbo(Tape& tape) const {
    Random random(3);
    const Var x = tape.Constant(data_.x);
    return GetParam().options.bound == v1::BOUND_COLLAPSED
               ? CollapsedElbo(network_, x, data_.y, Draws(random))
               : MinibatchElbo(network_, LikelihoodOf(model_.schema()), x, data_.y,
                               Random(5).Normal(data_.y.rows(), 1).cwiseAbs(), 10, Draws(random));
  }

  const v1::Model model_ = GetParam().Trained(40, 5, 1);
  const Standardised data_{model_, GetParam().data(6, 1)};
  Network network_{model_};
};

TEST_P(GradientTest, MatchesFiniteDifferences) {
  EXPECT_LT(GradientError(network_.parameters(), [&](Tape& tape) { return Elbo(tape); }), 1e-5);
}

TEST_P(GradientTest, IsMuchTheSameInTrainingsMixedPrecision) {
  Tape exact(Tape::Mode::kGradients), mixed(Tape::Mode::kTraining);
  exact.Backpropagate(Elbo(exact));
  mixed.Backpropagate(Elbo(mixed));
  for (const Parameter* parameter : network_.parameters()) {
    const Matrix gradient = Gradient(exact, *parameter);
    EXPECT_LT(Gap(Gradient(mixed, *parameter), gradient), 1e-4 * (1 + gradient.norm()));
  }
}

TEST_P(GradientTest, IsTheSameFromShardsThatShareTheirPriors) {
  constexpr uint64_t kSeed = 9;
  Tape whole(Tape::Mode::kGradients);
  for (size_t layer = 0; layer < network_.layers().size(); ++layer) {
    Random random(kSeed, layer);
    network_.layers()[layer]->PriorOn(whole, Draws(random));
  }
  const Var elbo = Elbo(whole);
  whole.Backpropagate(elbo);

  ThreadPool pool(2);
  ShardedGradient sharded(network_, pool, 3);
  const auto share = [&](Tape& tape, size_t shard) { return (shard + 1) / 6.0 * Elbo(tape); };
  EXPECT_NEAR(sharded.Compute(share, kSeed, [] {}) / elbo.scalar(), 1, 1e-5);
  const double* next = sharded.values().data();
  for (const Parameter* parameter : network_.parameters()) {
    const Matrix gradient = Gradient(whole, *parameter);
    EXPECT_LT(Gap(Matrix::Map(next, gradient.rows(), gradient.cols()), gradient),
              1e-4 * (1 + gradient.norm()));
    next += gradient.size();
  }
}

INSTANTIATE_TEST_SUITE_P(Families, GradientTest, ::testing::ValuesIn(Cases()));

TEST(NoiseTest, PathsHaveExactMomentsUpToOneLessThanTheirNumber) {
  Random random(0);
  for (const Index samples : {2, 5, 8, 16}) {
    const Matrix paths = NoisePaths(samples, samples - 1, random);
    EXPECT_LT(paths.colwise().sum().norm(), 1e-12);
    EXPECT_LT(Gap(Gram(paths) / samples, Matrix::Identity(samples - 1, samples - 1)), 1e-12);
  }
}

// Eq. 110: the RBF on the samples, times exp(-W₂² / 2ℓ²) on the Gaussians.
TEST(HybridTest, KernelIsTheProductOfEuclideanAndWassersteinParts) {
  v1::Layer stored;
  Store(Scalar(0.3), stored.mutable_inducing_points());
  Store(Scalar(0.5), stored.mutable_inducing_deviations());
  Store(Scalar(-1), stored.mutable_inducing_noise());
  Store(Scalar(2), stored.mutable_lengthscales());
  stored.set_kernel_variance(1);
  const Layer layer(stored);
  Tape tape(Tape::Mode::kValues);
  const auto number = [&](double value) { return tape.Constant(Scalar(value)); };
  const Var k = Rbf(layer.Features({number(1.4), number(1), number(0.2)}),
                    layer.InducingFeatures(tape, Draws(0)), number(1));
  const double euclidean = std::pow(1.4 - (0.3 - 0.5), 2);
  const double wasserstein = std::pow(1 - 0.3, 2) + std::pow(0.2 - 0.5, 2);
  EXPECT_NEAR(k.scalar(), std::exp(-euclidean / 8) * std::exp(-wasserstein / 8), 1e-14);
}

// MGP's latent point is Gaussian with mean E[W] x and variance Var[W_q] |x|².
TEST(MahalanobisTest, OneInducingPointAndAnUnboundedLengthscaleGiveMgp) {
  const Case dvmgp{
      "", RegressionData, {.family = "dvmgp", .mean_function = v1::MEAN_FUNCTION_ZERO}};
  const Case mgp{"", RegressionData, {.family = "mgp"}};
  v1::Model narrowed = dvmgp.Trained(60, 1, 30);
  for (v1::Layer& row : *narrowed.mutable_stages(0)->mutable_mahalanobis()->mutable_rows()) {
    Store(Matrix::Constant(1, 3, 1e12), row.mutable_lengthscales());
  }
  for (v1::Model model : {narrowed, mgp.Trained(60, 8, 30)}) {
    auto& rows = *model.mutable_stages(0)->mutable_mahalanobis()->mutable_rows();
    for (v1::Layer& row : rows) row.set_jitter(0);
    Matrix x = Matrix::Ones(7, 4);
    x.leftCols(3) = 3 * Random(0).Normal(7, 3);
    const Network network(model);
    Tape tape(Tape::Mode::kValues);
    const Moments latent = network.Forward(tape.Constant(x.leftCols(3)), Draws(0), 0);
    const Matrix variance = (latent.nonparametric + latent.parametric).value();
    for (int q = 0; q < rows.size(); ++q) {
      const double sigma = std::sqrt(rows[q].kernel_variance());
      const Matrix w = sigma * ToMatrix(rows[q].posterior_means());
      const double spread = std::pow(sigma * rows[q].posterior_roots().values(0), 2);
      EXPECT_LT(Gap(latent.mean.value().col(q), x.lazyProduct(w.transpose())), 1e-12);
      EXPECT_LT(Gap(variance.col(q), spread * x.rowwise().squaredNorm()), 1e-12);
    }
  }
}

TEST(ConvolutionalTest, OneLayerWhosePatchIsTheImageIsSvgp) {
  const Case whole{"", ShapeImages, {.family = "dcgp", .layers = 1, .patch = 10}};
  v1::Model model = whole.Trained(60, 6, 20), svgp = model;
  v1::ConvolutionalStage& stage = *model.mutable_stages(0)->mutable_convolutional();
  stage.mutable_patch_weights()->set_values(0, 1);
  v1::Layer& layer = *svgp.mutable_stages(0)->mutable_dense()->mutable_layer();
  layer = stage.layer();
  Store(Matrix::Constant(1, 100, layer.lengthscales().values(0)), layer.mutable_lengthscales());

  const Network patches(model), dense(svgp);
  Tape tape(Tape::Mode::kValues);
  const Var x = tape.Constant(Standardised(model, ShapeImages(5, 1)).x);
  const Moments a = patches.Forward(x, Draws(0)), b = dense.Forward(x, Draws(0));
  EXPECT_GT(a.mean.value().norm(), 0.01);
  EXPECT_LT(Gap(a.mean.value(), b.mean.value()), 1e-10);
  EXPECT_LT(Gap(a.nonparametric.value(), b.nonparametric.value()), 1e-10);
  EXPECT_LT(Gap(a.parametric.value(), b.parametric.value()), 1e-10);
}

}  // namespace
}  // namespace farpoint::testing
