#include "train/train.h"

#include <malloc.h>

#include <utility>

#include "train/cross_fit.h"
#include "train/optimise/checkpoint.h"
#include "train/optimise/initialise.h"
#include "train/prepare/labels.h"
#include "train/prepare/prepare.h"
#include "train/refine/review.h"
#include "train/series.h"
#include "train/steps.h"

namespace farpoint {

namespace {

// The job with all its rows for training, but for any that only calibrate.
Prepared OnAllRows(Prepared job) {
  job.split = {job.split.all()};
  job.validation = Subset(job.data, {});
  if (!job.calibrated_elsewhere) job.calibration = job.validation;
  return job;
}

// All that follows the first run. If a later one is stopped, the first one's model is kept.
absl::StatusOr<Trained> Complete(v1::Model model, const Prepared& job, ThreadPool& pool,
                                 const Callbacks& callbacks) {
  // The rate falls over the second half of a run, so this goes about as far as the kept step did.
  constexpr int64_t kLeastSteps = 200, kMostStepsOfAFold = 1500;
  int64_t steps = job.options.steps.value_or(
      std::max<int64_t>(kLeastSteps, model.training().kept().step() * 4 / 3));
  if (getenv("FS")) steps = atoi(getenv("FS"));
  if (job.forward()) {
    FARPOINT_ASSIGN_OR_RETURN(const ForwardRun forward, JudgeOnLaterRows(model, job, pool));
    absl::StatusOr<Trained> trained = FitOnAllRows(forward, steps, job, pool, callbacks);
    if (!absl::IsCancelled(trained.status())) return trained;
  } else if (job.cross_fit) {
    absl::StatusOr<Trained> trained =
        CrossFit(model, std::min(steps, kMostStepsOfAFold), OnAllRows(job), pool, callbacks);
    if (!absl::IsCancelled(trained.status())) return trained;
  }
  FARPOINT_RETURN_IF_ERROR(FitFlagAndProfile(job, job.split.training, model).status());
  return CalibrateOnHeldOut(std::move(model), job, pool, callbacks);
}

}  // namespace

absl::StatusOr<Trained> Train(TrainJob given, const Callbacks& callbacks) {
  FARPOINT_RETURN_IF_ERROR(given.options.Validate());
  FARPOINT_ASSIGN_OR_RETURN(v1::TrainingCheckpoint checkpoint,
                            OpenCheckpoint(callbacks.checkpoint, given));
  const TrainOptions asked = given.options;
  FARPOINT_ASSIGN_OR_RETURN(Prepared job, Prepare(std::move(given), checkpoint, callbacks));
  ThreadPool pool(job.options.threads);
  if (job.init && !job.options.trust_labels) {
    // Training leaves out its own outliers, so only a refusal matters here.
    Dataset rows = Subset(job.data, job.split.training);
    FARPOINT_RETURN_IF_ERROR(CheckLabels(*job.init, rows, pool, [](const std::string&) {}));
  }
  Fitted fitted;
  if (job.data.schema.targets().empty()) {
    FARPOINT_ASSIGN_OR_RETURN(fitted.model, EncodedModel(job));
  } else {
    FARPOINT_ASSIGN_OR_RETURN(fitted, FitNetwork(job, checkpoint, pool, callbacks));
  }
  if (job.calibrated_elsewhere && !job.options.trust_labels) {
    FARPOINT_RETURN_IF_ERROR(At("the calibration rows",
                                CheckLabels(fitted.model, job.calibration, pool, callbacks.note)));
  }
  for (const std::string& note : NoteIdleOptions(asked, fitted.model)) callbacks.note(note);
  FARPOINT_ASSIGN_OR_RETURN(Trained trained,
                            Complete(std::move(fitted.model), job, pool, callbacks));
  size_t given_rows = 0;
  for (size_t row = 0; row < job.data.inputs.size(); ++row)
    given_rows = std::max(given_rows, job.origins.Number(row));
  trained.model.mutable_training()->set_rows_given(static_cast<int64_t>(given_rows));
  if (trained.model.training().options().folds() > 0 && !job.calibrated_elsewhere)
    job.calibration = Subset(job.data, job.split.all());
  for (const std::string& note : NoteUselessModel(job, trained.held_out)) callbacks.note(note);
  return trained;
}

void TuneAllocatorForTraining() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
}

}  // namespace farpoint
