#include "model/memory/exact_gp.h"

#include <algorithm>
#include <cmath>

#include "model/gp/piecewise.h"
#include "model/gp/tensors.h"

namespace farpoint {

Matrix WeightedCoordinates(const v1::ExactGp& gp, simd::View<const double> inputs) {
  Matrix z = Coordinates(gp, inputs);
  z.array().rowwise() *= ToMatrix(gp.weights()).row(0).array();
  return z;
}

Matrix Coordinates(const v1::ExactGp& gp, simd::View<const double> inputs) {
  Matrix z(inputs.rows, inputs.columns);
  for (Index i = 0; i < z.rows(); ++i) {
    for (int j = 0; j < z.cols(); ++j)
      z(i, j) = gp.warps().empty() ? inputs(i, j) : Interpolate(gp.warps(j), inputs(i, j));
  }
  return gp.has_rotation() ? Product(ViewOf(z), ViewOf(gp.rotation())) : z;
}

void WriteKernel(const v1::ExactGp& gp, const Matrix& left, const simd::Packed<double>& right,
                 Matrix& kernel) {
  using Simd = simd::Kernels<double>;
  const bool smooth = gp.warps().empty();
  kernel.resize(left.rows(), static_cast<Index>(right.columns()));
  (smooth ? Simd::SquaredDistances : Simd::ManhattanDistances)(ViewOf(left), right, Into(kernel));
  Simd::Exp(Values(kernel), smooth ? -0.5 : -1, 1);
}

ExactGps::ExactGps(const v1::ExactGps& stored)
    : stored_(stored),
      base_(ViewOf(stored.base()).Rows(0, stored.points().columns())),
      points_(stored.gps_size()),
      coefficients_(stored.gps_size()) {
  for (int k = 0; k < stored.gps_size(); ++k) {
    points_[k].Pack(Transposed(WeightedCoordinates(stored.gps(k), ViewOf(stored.points()))));
    coefficients_[k].Pack(ViewOf(stored.gps(k).coefficients()));
  }
}

void ExactGps::Predict(simd::View<const double> inputs, Opinions& opinions, Matrix& kernel) const {
  using Simd = simd::Kernels<double>;
  const simd::View<const double> base = ViewOf(stored_.base());
  opinions.base = Matrix::Map(base.Row(inputs.columns), 1, base.columns).replicate(inputs.rows, 1);
  Simd::Multiply(inputs, base_, Into(opinions.base), {.add = true});
  opinions.means.assign(stored_.gps_size(), opinions.base);
  for (int k = 0; k < stored_.gps_size(); ++k) {
    WriteKernel(stored_.gps(k), WeightedCoordinates(stored_.gps(k), inputs), points_[k], kernel);
    Simd::Multiply(ViewOf(kernel), coefficients_[k], Into(opinions.means[k]), {.add = true});
  }
}

// An exact GP's own variance would cost N² a row. In its place, the parts' disagreement says how
// much the blend is in doubt; most of it cancels in their average.
void Blend(const v1::ExactGps& stored, const Opinions& opinions, size_t row, Latents& f) {
  constexpr double kLeftOfDisagreement = 0.25;
  double shares = stored.network_share() + 1e-9, disagreement = 0;
  for (const v1::ExactGp& gp : stored.gps()) shares += gp.share();
  for (size_t p = 0, i = row * f.outputs; p < f.outputs; ++p, ++i) {
    const double base = opinions.base(row, p), network = f.predictions[i];
    double blend = base + stored.network_share() * (network - base);
    for (int k = 0; k < stored.gps_size(); ++k)
      blend += stored.gps(k).share() * (opinions.means[k](row, p) - base);
    f.corrections[i] = blend - network;
    disagreement += stored.network_share() * std::pow(network - blend, 2);
    for (int k = 0; k < stored.gps_size(); ++k)
      disagreement += stored.gps(k).share() * std::pow(opinions.means[k](row, p) - blend, 2);
  }
  // Far from the rows, where the network's h nears the target's variance, the blend is no better.
  const double far = std::min(f.moments[row * f.outputs].nonparametric, 1.0);
  f.locals[row] = {.doubt = kLeftOfDisagreement * disagreement / (shares * f.outputs),
                   .fade = std::lerp(stored.error_ratio(), 1.0, far)};
}

}  // namespace farpoint
