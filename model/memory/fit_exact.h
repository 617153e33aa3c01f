// Fits the exact GPs of a small table, and their shares in the blend.
#pragma once

#include "farpoint/status.h"
#include "model/gp/random.h"
#include "model/memory/exact_gp.h"

namespace farpoint {

struct WeightedRows {
  Matrix x, y;     // N x D and N x P
  Matrix weights;  // N x 1: a row's noise variance is in inverse proportion.
};

// What a GP's kernel is chosen by, and its derivatives.
struct KernelSlopes {
  double value, log_noise;
  Matrix coordinates;  // N x Z
};

// For rows whose `x` are weighted coordinates. With warps it is the log-likelihood of the
// leave-one-out errors, which suits steps better, and otherwise the log marginal likelihood; each
// up to a constant.
absl::StatusOr<KernelSlopes> ExactObjective(const v1::ExactGp& gp, const WeightedRows& rows,
                                            double noise);

// Three GPs on what `base` leaves of y, with equal shares. Without one it is y's mean. For
// `classes`, y is one-hot.
absl::StatusOr<v1::ExactGps> FitExactGps(WeightedRows rows, Matrix base, bool classes,
                                         Random& random);

// Stacking (Breiman, 1996): sets the shares to those, none negative, that best predict held-out
// rows, whose targets less the network's predictions are `residuals`. A GP that gets next to
// nothing is dropped, from `opinions` too.
void FitShares(const Latents& f, const Matrix& residuals, Opinions& opinions, v1::ExactGps& stored);

}  // namespace farpoint
