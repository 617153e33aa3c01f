#include "train/optimise/restarts.h"

#include <algorithm>
#include <chrono>

#include "base/option_name.h"
#include "train/optimise/checkpoint.h"
#include "train/optimise/optimiser.h"

namespace farpoint {
namespace {

using Clock = std::chrono::steady_clock;

double RunScore(const v1::TrainingRun& run) {
  const v1::CurvePoint& kept = run.kept();
  return kept.has_held_out_log_likelihood() ? kept.held_out_log_likelihood() : kept.elbo();
}

}  // namespace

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
    return SaveCheckpoint(checkpoint, callbacks.checkpoint, callbacks.sources);
  };

  absl::StatusOr<v1::Model> best =
      Invalid("training diverged before it had a usable model; try a smaller " +
              OptionName("learning_rate"));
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
