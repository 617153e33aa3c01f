// The metrics under which rows are compared with their neighbours. Each takes distinct rows x, N x
// D.
#pragma once

#include "model/flag/scorer.h"
#include "model/gp/matrix.h"

namespace farpoint {

// The inputs as they are.
v1::Support FitPlainSupport(const Matrix& x, const Layout& layout);

// Whitened, so that a step off the data's sheet counts for more than one along it.
absl::StatusOr<v1::Support> FitWhitenedSupport(const Matrix& x, const Layout& layout);

// An image's or an embedding's leading principal components, softly whitened.
v1::Support FitReducedSupport(Matrix x, bool embedding);

// Adds the support layer. Its centres start from the first points, which should be a fair sample.
void AddLayer(int inducing_points, v1::Support& support);

}  // namespace farpoint
