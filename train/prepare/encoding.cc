#include "train/prepare/encoding.h"

#include <algorithm>

#include "model/features/fit.h"
#include "model/features/level.h"
#include "model/features/target_encoding.h"
#include "train/prepare/transform.h"

namespace farpoint {
namespace {

EncodingOptions OptionsFor(const v1::Schema& schema) {
  // Many category columns share these, and lean on their effects.
  constexpr int kIndicatorsInAll = 64;
  const auto columns = std::ranges::count_if(
      schema.features(), [](const v1::Feature& feature) { return !feature.categories().empty(); });
  EncodingOptions options{.warp = !schema.embedding()};
  options.most_indicators =
      std::clamp(kIndicatorsInAll / std::max<int>(columns, 1), 1, options.most_indicators);
  return options;
}

}  // namespace

void LiftPassedBounds(const Prepared& job, v1::Scaling& scaling) {
  for (int t = 0; t < scaling.target_transforms_size(); ++t) {
    v1::TargetTransform& transform = *scaling.mutable_target_transforms(t);
    for (const size_t row : job.split.training) {
      if (job.data.targets[row][t] < transform.least()) transform.clear_least();
      if (job.data.targets[row][t] > transform.most()) transform.clear_most();
    }
  }
}

absl::Status FitEncoding(const Prepared& job, v1::Model& model) {
  const Indices& rows = job.split.training;
  const v1::Schema& schema = job.data.schema;
  v1::Scaling& scaling = *model.mutable_scaling();
  if (job.init) {
    scaling = job.init->scaling();
    LiftPassedBounds(job, scaling);
  } else if (job.options.plain || schema.has_image()) {
    FARPOINT_ASSIGN_OR_RETURN(scaling, FitScaling(job.data, rows, EncodingOptions::Plain()));
  } else {
    FARPOINT_ASSIGN_OR_RETURN(scaling, FitScaling(job.data, rows, OptionsFor(schema)));
    FARPOINT_RETURN_IF_ERROR(ChooseTransforms(job, model));
    FARPOINT_RETURN_IF_ERROR(Standardise(job.data, rows, scaling));
    if (!schema.targets().empty()) {
      FARPOINT_RETURN_IF_ERROR(FitTargetEncodings(job.data, rows, scaling));
    }
  }
  FARPOINT_RETURN_IF_ERROR(FitImputation(job.data, rows, scaling));
  if (!job.options.plain) FitLevels(job.data, rows, scaling);
  if (job.options.plain) scaling.clear_gap_deviations();  // There an imputed value counts as exact.
  return absl::OkStatus();
}

}  // namespace farpoint
