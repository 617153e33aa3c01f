#include <gtest/gtest.h>

#include <Eigen/Cholesky>
#include <numbers>

#include "model/gp/cholesky.h"
#include "model/gp/collapsed.h"
#include "model/gp/ops.h"
#include "model/gp/posterior.h"
#include "model/likelihood/gaussian.h"
#include "model/likelihood/softmax.h"
#include "tests/model/fixtures.h"

namespace farpoint::testing {
namespace {

Matrix PlainRbf(const Matrix& x, const Matrix& z, double variance) {
  return Matrix::NullaryExpr(x.rows(), z.rows(), [&](Index i, Index j) {
    return variance * std::exp(-0.5 * (x.row(i) - z.row(j)).squaredNorm());
  });
}

TEST(CholeskyTest, WhitensAtEverySize) {
  for (const Index order : {1, 2, 16, 17, 33, 100}) {
    const Matrix x = Random(order).Normal(order, 4);
    const Matrix k = PlainRbf(x, x, 2), identity = Matrix::Identity(order, order);
    const Matrix inverse = InverseCholesky(k, 1e-4).value();
    EXPECT_TRUE(inverse.isLowerTriangular(0));
    const Matrix half = inverse.lazyProduct(k + 2e-4 * identity);
    EXPECT_LT(Gap(half.lazyProduct(inverse.transpose()), identity), 1e-9);
  }
}

TEST(CholeskyTest, RetriesWithMoreJitterAndThenGivesUp) {
  Matrix k = Matrix::Ones(2, 2);
  k(0, 1) = k(1, 0) = 1.0005;
  EXPECT_NEAR(InverseCholesky(k, 1e-6).value()(0, 0), 1 / std::sqrt(1.001), 1e-12);
  k(0, 1) = k(1, 0) = 2;
  EXPECT_FALSE(InverseCholesky(k, 1e-6).ok());
  k(1, 1) = NAN;
  EXPECT_FALSE(InverseCholesky(k, 0).ok());
}

TEST(SparseTest, WithEveryInputInducingItIsTheExactGp) {
  constexpr Index kRows = 30;
  constexpr double kVariance = 1.7, kNoise = 0.05, kJitter = 1e-13;
  Random random(0);
  const Matrix x = 2 * random.Normal(kRows, 3), y = random.Normal(kRows, 1);
  const Matrix fresh = 2 * random.Normal(10, 3);

  const Eigen::LLT<Matrix> exact(PlainRbf(x, x, kVariance) +
                                 kNoise * Matrix::Identity(kRows, kRows));
  const double evidence = -0.5 * y.cwiseProduct(exact.solve(y)).sum() -
                          exact.matrixLLT().diagonal().array().log().sum() -
                          0.5 * kRows * std::log(2 * std::numbers::pi);
  const Matrix cross = PlainRbf(x, fresh, kVariance), weights = exact.solve(cross);

  Tape tape(Tape::Mode::kValues);
  const Var z = tape.Constant(x), variance = tape.Constant(Scalar(kVariance));
  const Var factor = InverseFactor(Rbf(z, z, variance), kJitter);
  const auto kernel = [&](const Matrix& at) { return Rbf(tape.Constant(at), z, variance); };
  const Var a = Whiten(kernel(x), factor);
  const Posterior posterior =
      OptimalPosterior(Gram(a.value()), Product(Transposed(a.value()), ViewOf(y)), Scalar(kNoise))
          .value();
  const Var q_mu = tape.Constant(posterior.q_mu), q_sqrt = tape.Constant(posterior.q_sqrt);
  const Moments fit = Condition(kernel(x), variance, factor, q_mu, q_sqrt);
  const Var elbo =
      GaussianLogLikelihood(fit.mean, fit.nonparametric + fit.parametric, tape.Constant(y),
                            tape.Constant(Scalar(kNoise)), tape.Constant(Scalar(1))) -
      KlDivergence(q_mu, q_sqrt);
  EXPECT_NEAR(elbo.scalar(), evidence, 1e-7);

  const Moments predicted = Condition(kernel(fresh), variance, factor, q_mu, q_sqrt);
  EXPECT_LT(Gap(predicted.mean.value(), weights.transpose().lazyProduct(y)), 1e-8);
  EXPECT_LT(Gap((predicted.nonparametric + predicted.parametric).value(),
                kVariance - weights.cwiseProduct(cross).colwise().sum().transpose().array()),
            1e-8);
}

TEST(PosteriorTest, AWholeNaturalStepReachesTheOptimum) {
  Random random(0);
  const Matrix a = random.Normal(20, 4), y = random.Normal(20, 2), noise{{0.1, 2}};
  const Parameter q_mu = Parameter::Free(random.Normal(4, 2));
  const Parameter q_sqrt = Parameter::Free(random.Normal(2, TriangleSize(4)).cwiseAbs());
  Tape tape(Tape::Mode::kGradients);
  const Moments f = Condition(tape.Constant(a), tape.Constant(Scalar(1)),
                              tape.Constant(Matrix::Identity(4, 4)), tape(q_mu), tape(q_sqrt));
  tape.Backpropagate(GaussianLogLikelihood(f.mean, f.parametric, tape.Constant(y),
                                           tape.Constant(noise), tape.Constant(Scalar(1))) -
                     KlDivergence(tape(q_mu), tape(q_sqrt)));
  const Posterior stepped =
      NaturalStep({q_mu.raw, q_sqrt.raw}, {Gradient(tape, q_mu), Gradient(tape, q_sqrt)}, 1)
          .value();
  const Posterior optimal =
      OptimalPosterior(Gram(a), Product(Transposed(a), ViewOf(y)), noise).value();
  EXPECT_LT(Gap(stepped.q_mu, optimal.q_mu), 1e-8);
  EXPECT_LT(Gap(stepped.q_sqrt, optimal.q_sqrt), 1e-8);
}

TEST(LikelihoodTest, SoftmaxIsStableForHugeLogits) {
  Tape tape(Tape::Mode::kValues);
  const Var logits = tape.Constant(Matrix{{1000, 1000 + std::log(3)}, {-2000, 0}});
  EXPECT_NEAR(SoftmaxLogLikelihood(logits, Matrix{{1}, {0}}, Matrix{{3}, {1}}).scalar(),
              3 * std::log(0.75) - 2000, 1e-9);
}

struct GaussianInputs {
  Random random{0};
  Matrix mean = random.Normal(6, 2), variance = 0.3 * random.Normal(6, 2).cwiseAbs();
  Matrix z = random.Normal(4, 2), y = random.Normal(6, 2), noise{{0.3, 0.8}};
  double kernel_variance = 1.3;

  Matrix Draw() { return mean + variance.cwiseSqrt().cwiseProduct(random.Normal(6, 2)); }
  PsiStatistics Psi(Tape& tape) const {
    return ExpectedKernels(tape.Constant(mean), tape.Constant(variance), tape.Constant(z),
                           tape.Constant(Scalar(kernel_variance)));
  }
};

TEST(CollapsedTest, PsiStatisticsMatchMonteCarlo) {
  constexpr int kDraws = 40'000;
  GaussianInputs inputs;
  Matrix psi1 = Matrix::Zero(6, 4), psi2 = Matrix::Zero(4, 4);
  for (int i = 0; i < kDraws; ++i) {
    const Matrix k = PlainRbf(inputs.Draw(), inputs.z, inputs.kernel_variance);
    psi1 += k / kDraws;
    psi2 += k.transpose().lazyProduct(k) / kDraws;
  }
  Tape tape(Tape::Mode::kValues);
  const PsiStatistics psi = inputs.Psi(tape);
  EXPECT_LT(Gap(psi.psi1.value(), psi1), 0.007);
  EXPECT_LT(Gap(psi.psi2.value(), psi2), 0.02);
}

TEST(CollapsedTest, IsTheMinibatchBoundAtItsOptimumAndAboveItElsewhere) {
  constexpr Index kDraws = 20'000;
  constexpr double kJitter = 1e-5;
  GaussianInputs inputs;
  Tape tape(Tape::Mode::kValues);
  const Var z = tape.Constant(inputs.z), variance = tape.Constant(Scalar(inputs.kernel_variance));
  const Var y = tape.Constant(inputs.y), noise = tape.Constant(inputs.noise);
  const Evidence evidence = WhitenedEvidence(inputs.Psi(tape), Rbf(z, z, variance), kJitter, y);
  const double collapsed = CollapsedBound(evidence, variance, y, noise).scalar();

  Matrix draws(6 * kDraws, 2);
  for (Index i = 0; i < kDraws; ++i) draws.middleRows(6 * i, 6) = inputs.Draw();
  const Var k_fu = Rbf(tape.Constant(draws), z, variance);
  const Var factor = InverseFactor(Rbf(z, z, variance), kJitter);
  const auto expected_elbo = [&](const Posterior& posterior) {
    const Var q_mu = tape.Constant(posterior.q_mu), q_sqrt = tape.Constant(posterior.q_sqrt);
    const Moments f = Condition(k_fu, variance, factor, q_mu, q_sqrt);
    const Var targets = tape.Constant(inputs.y.replicate(kDraws, 1));
    return GaussianLogLikelihood(f.mean, f.nonparametric + f.parametric, targets, noise,
                                 tape.Constant(Scalar(1)))
                   .scalar() /
               kDraws -
           KlDivergence(q_mu, q_sqrt).scalar();
  };
  const Posterior optimal =
      OptimalPosterior(evidence.gram.value(), evidence.projection.value(), inputs.noise).value();
  EXPECT_NEAR(expected_elbo(optimal), collapsed, 0.08);
  for (int trial = 0; trial < 3; ++trial) {
    EXPECT_LT(expected_elbo({optimal.q_mu + 0.3 * inputs.random.Normal(4, 2), optimal.q_sqrt}),
              collapsed);
    EXPECT_LT(expected_elbo({optimal.q_mu, (1.5 + trial) * optimal.q_sqrt}), collapsed);
  }
}

}  // namespace
}  // namespace farpoint::testing
