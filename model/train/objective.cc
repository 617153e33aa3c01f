#include "model/train/objective.h"

#include "model/gp/collapsed.h"
#include "model/gp/likelihood.h"
#include "model/gp/ops.h"
#include "model/gp/posterior.h"

namespace farpoint {
namespace {

Evidence LastEvidence(const Network& network, Var x, Var y, const Noise& noise) {
  const Layer& last = network.last_layer();
  const Moments latent = network.Forward(x, noise, network.depth() - 2);
  const Var z = x.tape()(*last.inducing_points), variance = x.tape()(last.kernel_variance);
  const PsiStatistics psi =
      ExpectedKernels(latent.mean, latent.nonparametric + latent.parametric, z, variance);
  return WhitenedEvidence(psi, Rbf(z, z, variance), last.jitter, y);
}

}  // namespace

Var MinibatchElbo(const Network& network, Var x, const Matrix& y, size_t total_rows,
                  const Noise& noise) {
  Tape& tape = x.tape();
  const Moments last = network.Forward(x, noise);
  const Var fit = network.noise_variance().empty()
                      ? SoftmaxLogLikelihood(Sample(last, noise).sample, y)
                      : GaussianLogLikelihood(last.mean, last.nonparametric + last.parametric,
                                              tape.Constant(y), tape(network.noise_variance()));
  return (static_cast<double>(total_rows) / x.rows()) * fit -
         network.Divergence(tape, network.depth());
}

Var CollapsedElbo(const Network& network, Var x, const Matrix& y, const Noise& noise) {
  Tape& tape = x.tape();
  const Var targets = tape.Constant(y);
  return CollapsedBound(LastEvidence(network, x, targets, noise),
                        tape(network.last_layer().kernel_variance), targets,
                        tape(network.noise_variance())) -
         network.Divergence(tape, network.depth() - 1);
}

absl::Status SetOptimalPosterior(Network& network, const Matrix& x, const Matrix& y, int paths) {
  if (network.depth() == 2) paths = 1;  // Nothing is sampled below the latent point.
  Layer& last = network.last_layer();
  const Index order = last.means.raw.rows();
  Matrix gram = Matrix::Zero(order, order), projection = Matrix::Zero(order, y.cols());
  for (int path = 0; path < paths; ++path) {
    Tape tape(Tape::Mode::kValues);
    const Evidence evidence =
        LastEvidence(network, tape.Constant(x), tape.Constant(y), Noise(path));
    FARPOINT_RETURN_IF_ERROR(tape.status());
    gram += evidence.gram.value() / paths;
    projection += evidence.projection.value() / paths;
  }
  FARPOINT_ASSIGN_OR_RETURN(Posterior posterior,
                            OptimalPosterior(gram, projection, network.noise_variance().Value()));
  last.means.raw = std::move(posterior.means);
  last.roots.raw = std::move(posterior.roots);
  return absl::OkStatus();
}

}  // namespace farpoint
