#include "train/refine/paths.h"

#include <utility>

#include "model/gp/tensors.h"
#include "model/stages/draws.h"
#include "train/refine/refine.h"

namespace farpoint {
namespace {

v1::Model WithPaths(v1::Model model, int samples) {
  Random random(model.training().options().seed(), 6);
  const auto redraw = [&](v1::Tensor* noise) {
    Store(NoisePaths(samples, noise->columns(), random), noise);
  };
  model.set_samples(samples);
  for (v1::Stage& stage : *model.mutable_stages()) {
    if (stage.has_noise()) redraw(stage.mutable_noise());
    if (stage.dense().layer().has_inducing_noise())
      redraw(stage.mutable_dense()->mutable_layer()->mutable_inducing_noise());
  }
  return model;
}

}  // namespace

absl::Status ThinPaths(const Prepared& job, ThreadPool& pool, v1::Model& model) {
  constexpr double kMostLoss = 0.003;  // In nats a row.
  constexpr size_t kLeastRows = 300;
  if (job.options.plain || job.options.samples || model.schema().has_image() ||
      job.split.validation.size() < kLeastRows)
    return absl::OkStatus();
  FARPOINT_ASSIGN_OR_RETURN(const double of_all, MeanLogDensity(model, job.validation, pool));
  for (int samples = 3; samples < model.samples(); samples += 2) {
    v1::Model thinner = WithPaths(model, samples);
    FARPOINT_ASSIGN_OR_RETURN(const double of_fewer, MeanLogDensity(thinner, job.validation, pool));
    if (of_fewer > of_all - kMostLoss) model = std::move(thinner);
  }
  return absl::OkStatus();
}

}  // namespace farpoint
