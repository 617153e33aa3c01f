#pragma once

#include "farpoint/v1/features.pb.h"
#include "model/gp/matrix.h"

namespace farpoint {

// Between a numeric target y and what the network fits, u = (t(y) - centre) / scale.
// features.proto defines the transform t; without one it is the identity.
class TargetScale {
 public:
  // `scaling` must outlive it.
  TargetScale(const v1::Scaling& scaling, int target);

  double Standardise(double y) const { return (Transform(y) - centre_) / scale_; }
  // y at u, whether or not the target can take that value.
  double Restore(double u) const;
  // The nearest value that the target can take.
  double Clamp(double y) const;
  // du/dy, which takes a density from u to y.
  double Slope(double y) const { return TransformSlope(y) / scale_; }

  bool linear() const { return transform_ == nullptr || transform_->power() == 1; }
  double scale() const { return scale_; }

 private:
  double Transform(double y) const;
  double TransformSlope(double y) const;
  // What a logit has left above y.
  double Room(double y) const { return transform_->high() + transform_->shift() - y; }

  const v1::TargetTransform* transform_;
  double centre_, scale_;
  double low_ = 0, high_ = 0;  // t at the two ends of its curved part.
};

// Whether a tenth of a target's values sit on its lowest or its highest, as claims of zero do. A
// density can gain without bound by closing in on such a value, so it is then no guide to a fit.
bool IsInflated(const Eigen::ArrayXd& y);

}  // namespace farpoint
