// Weighted sums over the J patches of each of N images. `weights` is 1 x J.
#pragma once

#include "model/gp/tape.h"

namespace farpoint {

// N x M, from (N J) x M: Σ_p w_p x_p.
Var Pool(Var x, Var weights);

// N x 1, from (N J) x D: Σ_pq w_p w_q exp(-|x_p - x_q|² / 2).
Var PooledSelfKernel(Var x, Var weights);

}  // namespace farpoint
