// A hundred inducing points carry the smooth part of a function, and cannot carry the rest: a
// neighbourhood, an hour, a repeated row. So a model keeps training rows with their residuals, and
// conditions a second GP on a new row's K nearest. This is the full-scale Vecchia approximation
// (Sang and Huang, 2012), with the deep GP as its low-rank part. memory.proto gives the kernel.
#pragma once

#include <span>
#include <vector>

#include "farpoint/v1/memory.pb.h"
#include "model/gp/matrix.h"
#include "model/likelihood/latents.h"
#include "model/simd/point_set.h"

namespace farpoint {

// The GP of one row and its K neighbours. With C their covariance, c the row's with them, and r
// their K x P residuals:
//
//   mean = cᵀ C⁻¹ r          variance = signal + noise - cᵀ C⁻¹ c          misfit = tr(rᵀ C⁻¹ r)
//
// It is a Student-t process (Shah et al., 2014), so neighbours that scatter widen the variance by
// (ν + misfit) / (ν + K P). The points have the search's float32, but the rest is in float64, since
// repeated rows make C nearly singular.
struct LocalGp {
  Matrix offsets;            // (K + 1) x Z: weighted, from the row, which comes last.
  Matrix distances, kernel;  // (K + 1) x (K + 1), the kernel without the noise.
  Matrix residuals;          // r
  Matrix solved;             // K x (P + 1): C⁻¹ [r, c]
  std::vector<double> mean;  // P
  double variance = 0, misfit = 0;

  // Working memory.
  simd::Buffer<double> system;
  simd::Packed<double> packed;
  std::vector<simd::Neighbour> nearest;
  std::vector<double> point;
  std::vector<float> query;
};

class ResidualGp {
 public:
  // `stored` must outlive it. Neighbours are found under the weights that it has now, but weighed
  // under those that it has later, so that fitting need not rebuild the search at every step.
  explicit ResidualGp(const v1::Memory& stored);

  // Conditions `gp` on the neighbours of the point z.
  void Condition(std::span<const double> z, simd::Exclusion exclusion, LocalGp& gp) const;

  // Sets the corrections and the local variance of one row of `f`.
  void Correct(Latents& f, size_t row, LocalGp& gp, simd::Exclusion exclusion = {}) const;

 private:
  const v1::Memory& stored_;
  std::vector<double> search_weights_;
  simd::PointSet points_;
};

// The point z of one row: its inputs, then the network's predictions.
void WritePoint(const Latents& f, size_t row, std::span<double> z);

}  // namespace farpoint
