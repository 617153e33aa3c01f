// Fits the exact GPs of a small table, and their shares in the blend.
#pragma once

#include <span>

#include "farpoint/status.h"
#include "model/gp/random.h"
#include "model/memory/exact_gp.h"

namespace farpoint {

struct WeightedRows {
  Matrix x, y;     // N x D and N x P
  Matrix weights;  // N x 1: a row's noise variance is in inverse proportion.
};

// The log of what a GP's weights and noise are chosen by, up to a constant, for coordinates `x`
// that already have their weights. With warps it is the likelihood of the leave-one-out errors,
// which suits steps better, and otherwise the marginal likelihood. Writes its derivatives in the
// logs of the Z weights and of the noise.
absl::StatusOr<double> ExactObjective(const v1::ExactGp& gp, const WeightedRows& rows, double noise,
                                      std::span<double> gradient);

// Three GPs on what `base` leaves of y, with equal shares. Without one it is y's mean.
absl::StatusOr<v1::ExactGps> FitExactGps(WeightedRows rows, Matrix base, Random& random);

// Stacking (Breiman, 1996): sets the shares to those, none negative, that best predict held-out
// rows, whose targets less the network's predictions are `residuals`. A GP that gets next to
// nothing is dropped, from `opinions` too.
void FitShares(const Latents& f, const Matrix& residuals, Opinions& opinions, v1::ExactGps& stored);

}  // namespace farpoint
