// The sparse GP block under every family, with its gradients. N inputs, M inducing points and P
// outputs; the posterior N(m_p, R_p R_pᵀ) is whitened.
#pragma once

#include "model/gp/tape.h"

namespace farpoint {

// N x M: variance exp(-|x_i - z_j|² / 2).
Var Rbf(Var x, Var z, Var variance);

// M x M: W = L⁻¹, where L Lᵀ is `k_uu` with jitter. May fail the tape. Only Whiten and Condition
// may take it, since its gradient is held as dW W⁻¹, which saves a product and its rounding.
Var InverseFactor(Var k_uu, double jitter);

// N x M: rows a = W k(Z, x).
Var Whiten(Var k_fu, Var factor);

// KL(posterior | prior), for M x P `q_mu`. If there is one Cholesky factor, all outputs share it.
Var KlDivergence(Var q_mu, Var q_sqrt);

// Moments of one layer. The variances follow Popescu et al., eq. 102 and 103, and have one column
// where the outputs share them.
struct Moments {
  Var mean;           // N x P
  Var nonparametric;  // h = k(x, x) - |a|²
  Var parametric;     // g = |Rᵀ a|²
};

// `k_ff` is k(x, x), N x 1 or 1 x 1. Each of the G rows of `q_sqrt` is a packed lower triangle.
Moments Condition(Var k_fu, Var k_ff, Var factor, Var q_mu, Var q_sqrt);

}  // namespace farpoint
