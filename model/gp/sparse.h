// The sparse GP block under every family, with its gradients. N inputs, M inducing points and P
// outputs; the posterior N(m_p, R_p R_pᵀ) is whitened.
#pragma once

#include "model/gp/tape.h"

namespace farpoint {

// N x M: variance exp(-|x_i - z_j|² / 2).
Var Rbf(Var x, Var z, Var variance);

// N x M: rows a = L⁻¹ k(Z, x), where L Lᵀ is `k_uu` with jitter. May fail the tape.
Var Whiten(Var k_fu, Var k_uu, double jitter);

// N x G: |R_gᵀ a|². Each of the G rows of `q_sqrt` is a packed lower triangle.
Var ParametricVariance(Var a, Var q_sqrt);

// KL(posterior | prior), for M x P `q_mu`. If there is one Cholesky factor, all outputs share it.
Var KlDivergence(Var q_mu, Var q_sqrt);

// Moments of one layer. The variances follow Popescu et al., eq. 102 and 103, and have one column
// where the outputs share them.
struct Moments {
  Var mean;           // N x P
  Var nonparametric;  // h = k(x, x) - |a|²
  Var parametric;     // g = |Rᵀ a|²
};

// `k_ff` is k(x, x), N x 1 or 1 x 1.
Moments Condition(Var a, Var k_ff, Var q_mu, Var q_sqrt);

}  // namespace farpoint
