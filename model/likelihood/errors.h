// How a numeric target scatters about its prediction: by how much at each row, and in what shape.
// All is in the target's transformed and standardised units, u.
#pragma once

#include "farpoint/v1/model.pb.h"
#include "model/features/target.h"
#include "model/likelihood/latents.h"

namespace farpoint {

// Johnson's S_U distribution, with mean 0 and variance 1: an affine image of sinh(tail z + skew),
// for a standard normal z. It is skewed and heavy-tailed as real errors are, yet has its density
// and quantiles in closed form. With a tail of 0 it is the standard normal.
class ErrorShape {
 public:
  ErrorShape(double skew, double tail);

  // The error whose rank is that of z.
  double FromNormal(double z) const;
  double LogDensity(double error) const;

 private:
  double skew_, tail_, mean_ = 0, deviation_ = 1;
};

// The default errors, which a model without any has, are the papers' Gaussian noise.
const v1::TargetErrors& ErrorsOf(const v1::Model& model, int target);
ErrorShape ShapeOf(const v1::Model& model, int target);

struct VarianceParts {
  double parametric, nonparametric, propagated, noise;
  // The total amid the training rows: without what a later time or a far input adds.
  double usual = 0;
  double total() const { return parametric + nonparametric + propagated + noise; }
};

// u's mean and variance for one target of one row.
double Location(const Latents& f, size_t row, int target);
VarianceParts Variance(const v1::Model& model, const Latents& f, size_t row, int target);

struct TargetMoments {
  double mean, variance;
};

// The moments of y itself, when u = location + deviation error.
TargetMoments MomentsOfTarget(const TargetScale& scale, const ErrorShape& shape, double location,
                              double deviation);

// The noise's terms come from the many training rows. Those are fitted a little too well, so its
// level, the terms' strength and the shape come from the validation rows. An inflated target's
// shape stays the normal one.
v1::TargetErrors FitErrors(const v1::Model& model, const LabelledLatents& training,
                           const LabelledLatents& validation, int target);

}  // namespace farpoint
