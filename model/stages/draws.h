#pragma once

#include "model/gp/random.h"

namespace farpoint {

// Where a forward pass gets its standard normal draws: fresh ones in training, and one of the
// model's S fixed paths in prediction, which is thus a pure function of the row.
class Draws {
 public:
  explicit Draws(Random& random) : random_(&random) {}
  explicit Draws(Index path) : path_(path) {}

  // On a fixed path, that row of `paths` is repeated for each input row.
  Matrix Draw(const Matrix& paths, Index rows, Index columns) const;

 private:
  Random* random_ = nullptr;
  Index path_ = 0;
};

// S x `width` fixed draws. The columns are cosine waves, so they have exactly zero mean and unit
// variance, and up to S - 1 of them are exactly uncorrelated.
Matrix NoisePaths(Index samples, Index width, Random& random);

}  // namespace farpoint
