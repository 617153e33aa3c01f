#include "model/stages/draws.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace farpoint {

Matrix Draws::Draw(const Matrix& paths, Index rows, Index columns) const {
  if (random_ != nullptr) return random_->Normal(rows, columns);
  Matrix draws = paths.row(path_).replicate(rows * columns / paths.cols(), 1);
  draws.resize(rows, columns);
  return draws;
}

Matrix NoisePaths(Index samples, Index width, Random& random) {
  Matrix paths = Matrix::Zero(samples, width);
  if (samples == 1) return paths;
  std::vector<Index> order(samples);
  std::iota(order.begin(), order.end(), 0);
  for (Index column = 0; column < width; ++column) {
    const Index wave = column % (samples - 1) + 1;
    if (wave == 1) random.Shuffle(order);  // Each further set of waves is unlike the one before.
    const double amplitude = random.Below(2) == 0 ? std::numbers::sqrt2 : -std::numbers::sqrt2;
    for (Index s = 0; s < samples; ++s) {
      paths(order[s], column) = amplitude * std::cos(std::numbers::pi * (s + 0.5) * wave / samples);
    }
  }
  return paths;
}

}  // namespace farpoint
