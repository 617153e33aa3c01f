#include "model/features/target.h"

#include <algorithm>
#include <cmath>

namespace farpoint {

TargetScale::TargetScale(const v1::Scaling& scaling, int target)
    : transform_(scaling.target_transforms().empty() ? nullptr
                                                     : &scaling.target_transforms(target)),
      centre_(scaling.target_centre(target)),
      scale_(scaling.target_scale(target)) {
  if (linear()) return;
  low_ = Transform(transform_->low());
  high_ = Transform(transform_->high());
}

double TargetScale::Transform(double y) const {
  if (linear()) return y;
  const double inside = std::clamp(y, transform_->low(), transform_->high());
  const double base = inside + transform_->shift(), power = transform_->power();
  double curved = power == 0 ? std::log(base) : (std::pow(base, power) - 1) / power;
  if (transform_->logit()) curved -= std::log(Room(inside));
  return y == inside ? curved : curved + (y - inside) * TransformSlope(y);
}

double TargetScale::TransformSlope(double y) const {
  if (linear()) return 1;
  const double inside = std::clamp(y, transform_->low(), transform_->high());
  return std::pow(inside + transform_->shift(), transform_->power() - 1) +
         (transform_->logit() ? 1 / Room(inside) : 0);
}

double TargetScale::Restore(double u) const {
  const double t = centre_ + scale_ * u;
  if (linear()) return t;
  if (t < low_) return transform_->low() + (t - low_) / TransformSlope(transform_->low());
  if (t > high_) return transform_->high() + (t - high_) / TransformSlope(transform_->high());
  if (transform_->logit())
    return Room(-transform_->shift()) / (1 + std::exp(-t)) - transform_->shift();
  const double power = transform_->power();
  return (power == 0 ? std::exp(t) : std::pow(1 + power * t, 1 / power)) - transform_->shift();
}

double TargetScale::Clamp(double y) const {
  if (transform_ == nullptr) return y;
  if (transform_->has_least()) y = std::max(y, transform_->least());
  return transform_->has_most() ? std::min(y, transform_->most()) : y;
}

bool IsInflated(const Eigen::ArrayXd& y) {
  constexpr Index kLeastRows = 20;
  const Index pile = std::max((y == y.minCoeff()).count(), (y == y.maxCoeff()).count());
  return pile >= std::max(kLeastRows, y.size() / 10);
}

}  // namespace farpoint
