#include "model/train/restarts.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "model/store/shapes.h"
#include "model/train/checkpoint.h"
#include "model/train/optimiser.h"

namespace farpoint {
namespace {

using Clock = std::chrono::steady_clock;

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

double RunScore(const v1::TrainingRun& run) {
  const v1::CurvePoint& kept = run.kept();
  return kept.has_held_out_log_likelihood() ? kept.held_out_log_likelihood() : kept.elbo();
}

}  // namespace

int64_t StepBudget(const v1::Model& model) {
  const v1::TrainingOptions& options = model.training().options();
  double work = 0;
  for (const v1::Stage& stage : model.stages()) work += StepWork(stage, options);
  // The collapsed bound has an exact gradient, so it needs fewer steps, of more work.
  const bool collapsed = options.bound() == "collapsed";
  if (collapsed) {
    work += options.batch() * std::pow(options.inducing(), 2) * (8 * options.width() + 60);
  }
  const double by_rows =
      collapsed ? 2500 : std::max(6000.0, 250 * std::sqrt(model.training().rows()));
  const double by_work = (model.stages(0).has_convolutional() ? 1.7e13 : 1e12) / work;
  return std::llround(std::max(std::min(by_rows, by_work), 1000.0) / 100) * 100;
}

absl::StatusOr<v1::Model> Optimise(v1::TrainingCheckpoint& checkpoint, const TrainingSet& set,
                                   const Dataset& validation, ThreadPool& pool,
                                   const Callbacks& callbacks) {
  constexpr auto kCheckpointEvery = std::chrono::seconds(1);
  const auto& starts = checkpoint.starts();
  int64_t done = 0;
  for (const v1::TrainingRun& run : checkpoint.runs()) done += run.step();
  if (done > 0) callbacks.note(absl::StrCat("resuming ", callbacks.checkpoint, " at step ", done));
  Clock::time_point saved_at;
  const auto save = [&] {
    saved_at = Clock::now();
    if (callbacks.checkpoint.empty()) return absl::OkStatus();
    return SaveCheckpoint(checkpoint, callbacks.checkpoint);
  };

  absl::StatusOr<v1::Model> best =
      Invalid("training diverged before it had a usable model; try a smaller --learning-rate");
  double best_score = 0;
  bool going = true;
  for (int i = 0; going && i < starts.size(); ++i) {
    v1::TrainingRun& run =
        i < checkpoint.runs_size() ? *checkpoint.mutable_runs(i) : *checkpoint.add_runs();
    Optimiser optimiser(starts[i], set, validation, pool, run);
    if (!optimiser.Fits())
      return Invalid(callbacks.checkpoint, " is damaged; remove it to start afresh");
    while (going && !optimiser.Ended()) {
      const int divergences = run.divergences_size();
      if (optimiser.Step() && Clock::now() - saved_at > kCheckpointEvery) {
        FARPOINT_RETURN_IF_ERROR(save());
      }
      if (run.divergences_size() > divergences) {
        callbacks.note(absl::StrCat("training diverged at step ", run.step(),
                                    "; falling back to step ", run.kept().step(),
                                    " with a smaller learning rate"));
      }
      ++done;
      const int64_t later = (starts.size() - i - 1) * run.end();
      going = callbacks.progress({done, done + run.end() - run.step() + later, run.kept()});
    }
    FARPOINT_RETURN_IF_ERROR(save());
    if (!going && !run.has_kept() && !best.ok()) {
      return absl::CancelledError("stopped before there was a model worth saving");
    }
    if (!going)
      optimiser.Validate();  // After saving, since an unbroken run would not validate here.
    if (!run.has_kept() || (best.ok() && RunScore(run) <= best_score)) continue;
    best_score = RunScore(run);
    FARPOINT_ASSIGN_OR_RETURN(best, optimiser.Best());
    *best->mutable_training()->mutable_options() = starts[0].training().options();
    *best->mutable_training()->mutable_curve() = run.curve();
    *best->mutable_training()->mutable_kept() = run.kept();
  }
  return best;
}

}  // namespace farpoint
