// The collapsed bound of de Souza et al.: a regression layer whose N inputs are Gaussians in Q
// dimensions, with the posterior over its M inducing values integrated out.
#pragma once

#include "model/gp/tape.h"

namespace farpoint {

// Expectations of the RBF kernel under independent Gaussian inputs.
struct PsiStatistics {
  Var psi1;  // N x M: E[k(x_i, z_j)]
  Var psi2;  // M x M: Σ_i E[k(z_j, x_i) k(x_i, z_k)]
};

// `mean` and `variance` are N x Q, and z is M x Q.
PsiStatistics ExpectedKernels(Var mean, Var variance, Var z, Var kernel_variance);

// All that P targets say about the whitened inducing values.
struct Evidence {
  Var gram;        // M x M: Σ_i E[a aᵀ]
  Var projection;  // M x P: Σ_i E[a] yᵀ
};

Evidence WhitenedEvidence(const PsiStatistics& psi, Var k_uu, double jitter, Var targets);

// Expected log-likelihood minus this layer's KL, at its optimal posterior. `noise` is 1 x P.
Var CollapsedBound(const Evidence& evidence, Var kernel_variance, Var targets, Var noise);

}  // namespace farpoint
