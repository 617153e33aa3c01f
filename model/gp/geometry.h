// Summaries of a cloud of points, one point a row.
#pragma once

#include "model/gp/random.h"

namespace farpoint {

// The first `most` different rows.
Matrix DistinctRows(const Matrix& x, Index most);

// Lloyd's algorithm, started from the first rows. There are no more centres than distinct rows.
Matrix KMeans(const Matrix& x, Index centres);

struct Components {
  Matrix directions;          // D x K, orthonormal
  Eigen::VectorXd variances;  // K, descending
};

// The K = min(count, D) leading principal components.
Components PrincipalComponents(const Matrix& x, Index count);

inline Matrix Centred(const Matrix& x) { return x.rowwise() - x.colwise().mean(); }

}  // namespace farpoint
