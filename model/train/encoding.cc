#include "model/train/encoding.h"

#include <algorithm>

#include "model/features/effects.h"
#include "model/features/fit.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

v1::TargetTransform MakeTransform(const Prepared& job, int t, double power) {
  std::vector<double> y;
  for (const size_t row : job.split.training) y.push_back(job.data.targets[row][t]);
  std::ranges::sort(y);
  v1::TargetTransform transform;
  transform.set_power(y.front() >= 0 && y.back() > y.front() ? power : 1);
  if (y.front() >= 0) transform.set_least(0);
  const size_t pile = std::max<size_t>(20, y.size() / 100);
  if (y.size() > 2 * pile && y.front() < y.back()) {
    if (y[pile] == y.front()) transform.set_least(y.front());
    if (y[y.size() - 1 - pile] == y.back()) transform.set_most(y.back());
  }
  if (transform.power() == 1) return transform;
  const auto positive = std::ranges::upper_bound(y, 0.0);
  if (y.front() == 0) transform.set_shift(positive[(y.end() - positive) / 10]);
  transform.set_low(y.front() / 4);
  transform.set_high(2 * y.back());
  return transform;
}

}  // namespace

absl::Status FitEncoding(const Prepared& job, v1::Model& model) {
  const Indices& rows = job.split.training;
  const v1::Schema& schema = job.data.schema;
  v1::Scaling& scaling = *model.mutable_scaling();
  if (job.init) {
    scaling = job.init->scaling();
  } else if (job.options.plain || schema.has_image()) {
    FARPOINT_ASSIGN_OR_RETURN(scaling, FitScaling(job.data, rows, EncodingOptions::Plain()));
  } else {
    EncodingOptions options{.warp = !schema.embedding(), .most_indicators = 8};
    FARPOINT_ASSIGN_OR_RETURN(scaling, FitScaling(job.data, rows, options));
    for (int t = 0; t < NumericTargets(schema); ++t) {
      *scaling.add_target_transforms() = MakeTransform(job, t, 1);
    }
    FARPOINT_RETURN_IF_ERROR(Standardise(job.data, rows, scaling));
    if (!schema.targets().empty()) {
      FARPOINT_RETURN_IF_ERROR(FitEffects(job.data, rows, job.options.split == "last", scaling));
    }
  }
  return FitImputation(job.data, rows, scaling);
}

}  // namespace farpoint
