#pragma once

#include "model/gp/tape.h"

namespace farpoint {

// The weighted convolutional kernel of N images, on the unit RBF k between patches.
struct PooledKernels {
  Var cross;  // N x M: Σ_p w_p k(x_p, z)
  Var self;   // N x 1: Σ_pq w_p w_q k(x_p, x_q)
};

// `patches` is (N J) x D, z is M x D, and `weights` is 1 x J.
PooledKernels Pool(Var patches, Var z, Var weights);

}  // namespace farpoint
