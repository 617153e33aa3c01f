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

absl::Status CheckCalibrationLabels(const v1::Model& model, Prepared& job, ThreadPool& pool,
                                    const Callbacks& callbacks) {
  if (!job.calibrated_elsewhere || job.options.trust_labels) return absl::OkStatus();
  return At("the calibration rows", CheckLabels(model, job.calibration, pool, callbacks.note));
}

// Afterwards the job's calibration rows are those that the model was scored on.
absl::StatusOr<Trained> TrainOnFolds(Prepared& job, ThreadPool& pool, const Callbacks& callbacks) {
  FARPOINT_ASSIGN_OR_RETURN(const v1::Model outline, EncodedModel(job));
  job.split = {job.split.all()};
  job.validation = Subset(job.data, {});
  if (!job.calibrated_elsewhere) job.calibration = job.validation;
  FARPOINT_ASSIGN_OR_RETURN(Trained trained, CrossFit(outline, job, pool, callbacks));
  if (!job.calibrated_elsewhere) {
    job.calibration = Subset(job.data, job.split.training);
    return trained;
  }
  FARPOINT_RETURN_IF_ERROR(CheckCalibrationLabels(trained.model, job, pool, callbacks));
  return CalibrateOnHeldOut(std::move(trained.model), job, pool, callbacks);
}

absl::StatusOr<Trained> TrainOnSplit(Prepared& job, v1::TrainingCheckpoint& checkpoint,
                                     ThreadPool& pool, const Callbacks& callbacks) {
  Fitted fitted;
  v1::Model& model = fitted.model;
  if (job.data.schema.targets().empty()) {
    FARPOINT_ASSIGN_OR_RETURN(model, EncodedModel(job));
  } else {
    FARPOINT_ASSIGN_OR_RETURN(fitted, FitNetwork(job, checkpoint, pool, callbacks));
  }
  FARPOINT_RETURN_IF_ERROR(CheckCalibrationLabels(model, job, pool, callbacks));
  if (job.forward()) {
    // The rate falls over the second half of a run, so this goes about as far as the kept step did.
    constexpr int64_t kLeastSteps = 200;
    const int64_t steps = job.options.steps.value_or(
        std::max<int64_t>(kLeastSteps, model.training().kept().step() * 4 / 3));
    FARPOINT_ASSIGN_OR_RETURN(const ForwardRun forward, JudgeOnLaterRows(model, job, pool));
    absl::StatusOr<Trained> trained = FitOnAllRows(forward, steps, job, pool, callbacks);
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
  FARPOINT_ASSIGN_OR_RETURN(Trained trained, job.cross_fit
                                                 ? TrainOnFolds(job, pool, callbacks)
                                                 : TrainOnSplit(job, checkpoint, pool, callbacks));
  for (const std::string& note : NoteIdleOptions(asked, trained.model)) callbacks.note(note);
  size_t given_rows = 0;
  for (size_t row = 0; row < job.data.inputs.size(); ++row)
    given_rows = std::max(given_rows, job.origins.Number(row));
  trained.model.mutable_training()->set_rows_given(static_cast<int64_t>(given_rows));
  for (const std::string& note : NoteUselessModel(job, trained.held_out)) callbacks.note(note);
  return trained;
}

void TuneAllocatorForTraining() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
}

}  // namespace farpoint
