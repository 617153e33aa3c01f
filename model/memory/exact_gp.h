// The memory of a small table: a few exact GPs on all its rows, whose means are blended with the
// network's prediction. Each kernel suits other tables. memory.proto gives the formulas.
#pragma once

#include <vector>

#include "farpoint/v1/memory.pb.h"
#include "model/gp/matrix.h"
#include "model/likelihood/latents.h"

namespace farpoint {

// What there is to blend with the network's predictions. Each is N x P.
struct Opinions {
  Matrix base;
  std::vector<Matrix> means;  // Of each GP, with the base.
};

// The rows of `inputs` in a GP's own coordinates, before its weights and after.
Matrix Coordinates(const v1::ExactGp& gp, simd::View<const double> inputs);
Matrix WeightedCoordinates(const v1::ExactGp& gp, simd::View<const double> inputs);

// The GP's kernel between weighted coordinates: the rows of `left` and the columns of `right`.
void WriteKernel(const v1::ExactGp& gp, const Matrix& left, const simd::Packed<double>& right,
                 Matrix& kernel);

class ExactGps {
 public:
  // `stored` must outlive it.
  explicit ExactGps(const v1::ExactGps& stored);

  // `kernel` is working memory.
  void Predict(simd::View<const double> inputs, Opinions& opinions, Matrix& kernel) const;

 private:
  const v1::ExactGps& stored_;
  simd::Packed<double> base_;
  std::vector<simd::Packed<double>> points_, coefficients_;
};

// Sets the corrections and the local variance of one row of `f`.
void Blend(const v1::ExactGps& stored, const Opinions& opinions, size_t row, Latents& f);

}  // namespace farpoint
