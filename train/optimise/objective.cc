#include "train/optimise/objective.h"

#include "model/gp/collapsed.h"
#include "model/gp/ops.h"
#include "model/gp/posterior.h"
#include "model/likelihood/likelihood.h"

namespace farpoint {
namespace {

Evidence LastEvidence(const Network& network, Var x, Var y, const Draws& draws) {
  const Layer& last = network.last_layer();
  const Moments latent = network.Forward(x, draws, network.depth() - 2);
  const Var z = x.tape()(*last.inducing_points), variance = x.tape()(last.kernel_variance);
  const PsiStatistics psi =
      ExpectedKernels(latent.mean, latent.nonparametric + latent.parametric, z, variance);
  return WhitenedEvidence(psi, Rbf(z, z, variance), last.jitter, y);
}

}  // namespace

Var MinibatchElbo(const Network& network, const Likelihood& likelihood, Var x, const Matrix& y,
                  const Matrix& weights, size_t total_rows, const Draws& draws) {
  Tape& tape = x.tape();
  const Var fit = likelihood.Expectation(network, network.Forward(x, draws), y, weights, draws);
  return (static_cast<double>(total_rows) / x.rows()) * fit -
         network.KlDivergence(tape, network.depth());
}

Var CollapsedElbo(const Network& network, Var x, const Matrix& y, const Draws& draws) {
  Tape& tape = x.tape();
  const Var targets = tape.Constant(y - network.LinearMean(x.value()));
  return CollapsedBound(LastEvidence(network, x, targets, draws),
                        tape(network.last_layer().kernel_variance), targets,
                        tape(network.noise_variance())) -
         network.KlDivergence(tape, network.depth() - 1);
}

absl::Status SetOptimalPosterior(Network& network, const Matrix& x, const Matrix& y, int paths) {
  if (network.depth() == 2) paths = 1;  // Nothing is sampled below the latent point.
  Layer& last = network.last_layer();
  const Index num_inducing = last.q_mu.raw.rows();
  Matrix gram = Matrix::Zero(num_inducing, num_inducing),
         projection = Matrix::Zero(num_inducing, y.cols());
  for (int path = 0; path < paths; ++path) {
    Tape tape(Tape::Mode::kValues);
    const Evidence evidence = LastEvidence(network, tape.Constant(x),
                                           tape.Constant(y - network.LinearMean(x)), Draws(path));
    FARPOINT_RETURN_IF_ERROR(tape.status());
    gram += evidence.gram.value() / paths;
    projection += evidence.projection.value() / paths;
  }
  FARPOINT_ASSIGN_OR_RETURN(Posterior posterior,
                            OptimalPosterior(gram, projection, network.noise_variance().Value()));
  last.q_mu.raw = std::move(posterior.q_mu);
  last.q_sqrt.raw = std::move(posterior.q_sqrt);
  return absl::OkStatus();
}

}  // namespace farpoint
