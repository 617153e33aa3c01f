#include "train/optimise/budget.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/memory_limit.h"
#include "base/option_name.h"
#include "model/store/shapes.h"
#include "train/family.h"
#include "train/optimise/presets.h"

namespace farpoint {
namespace {

// Roughly the flops of a step on one stage.
double StepWork(const v1::Stage& stage, const v1::TrainingOptions& options) {
  const v1::Layer& layer = FirstLayer(stage);
  const double num_inducing = layer.inducing_points().rows(), square = num_inducing * num_inducing;
  const double features =
      layer.inducing_points().columns() * (layer.has_inducing_deviations() ? 3 : 1);
  double points = options.batch();
  if (stage.has_convolutional()) {
    const v1::ImageShape grid = PatchGrid(stage.convolutional());
    points *= grid.height() * grid.width();
  }
  const double whitened = stage.convolutional().has_patch_weights() ? options.batch() : points;
  const double work = points * num_inducing * (8 * features + 150) +
                      whitened * (square * (3 + 1.5 * layer.posterior_roots().rows()) +
                                  6 * num_inducing * layer.posterior_means().columns()) +
                      12 * square * num_inducing;
  return stage.has_mahalanobis() ? work * stage.mahalanobis().rows_size() : work;
}

}  // namespace

int64_t StepBudget(const v1::Model& model, const TrainOptions& given) {
  const v1::TrainingOptions& options = model.training().options();
  double work = 0;
  for (const v1::Stage& stage : model.stages()) work += StepWork(stage, options);
  // The collapsed bound has an exact gradient, so it needs fewer steps, of more work.
  const bool collapsed = options.bound() == v1::BOUND_COLLAPSED;
  if (collapsed) {
    work += options.batch() * std::pow(options.inducing(), 2) * (8 * options.width() + 60);
  }
  const double by_rows =
      collapsed ? 2500 : std::max(6000.0, 250 * std::sqrt(model.training().rows()));
  const double by_work = (model.stages(0).has_convolutional() ? 1.7e13 : 1e12) / work;
  constexpr double kUsualSteps = 9000;  // About what the default size gets.
  const bool sized = given.layers || given.width || given.inducing || given.batch;
  const double steps = sized ? std::max(by_work, kUsualSteps) : by_work;
  return std::llround(std::max(std::min(by_rows, steps), 1000.0) / 100) * 100;
}

int64_t BriefStepBudget(const v1::Model& model) {
  double work = 0;
  for (const v1::Stage& stage : model.stages()) work += StepWork(stage, model.training().options());
  return std::llround(std::clamp(1e11 / work, 200.0, 1000.0) / 100) * 100;
}

// The Cholesky factors dwarf the other parameters. The optimiser, the checkpoint and validation
// hold about a dozen copies of them, and each thread's tape a few more, with M x M kernels.
absl::Status CheckMemoryNeed(const v1::Model& model) {
  const v1::TrainingOptions& options = model.training().options();
  FARPOINT_ASSIGN_OR_RETURN(const Family family, FindFamily(model.family()));
  const bool dense = family.kind == Family::Kind::kDense;
  const double layers = dense ? options.layers() : 1;  // Others' hidden layers are small.
  const double factors =
      std::max(1, NumericTargets(model.schema())) +
      (layers - 1) * (options.width() > kWidestWithOwnFactors ? 1 : options.width());
  const double square =
      sizeof(double) * std::pow(std::min<double>(options.inducing(), model.training().rows()), 2);
  const double need =
      square * (factors * 6 + std::min(options.threads(), 4) * (2 * factors + 6 * layers));
  if (need <= AllowedBytes()) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "training this model needs about %.1f GB of memory, and there is %.1f GB; use a smaller "
      "%s, %s or %s",
      need / 1e9, AllowedBytes() / 1e9, OptionName("inducing"), OptionName("layers"),
      OptionName("threads")));
}

}  // namespace farpoint
