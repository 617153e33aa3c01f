#include "train/train.h"

#include <malloc.h>

#include <utility>

#include "train/optimise/checkpoint.h"
#include "train/optimise/initialise.h"
#include "train/prepare/labels.h"
#include "train/prepare/prepare.h"
#include "train/refine/review.h"
#include "train/steps.h"

namespace farpoint {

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
  if (job.split.calibration.empty() && !job.options.trust_labels) {
    FARPOINT_RETURN_IF_ERROR(At("the calibration rows",
                                CheckLabels(fitted.model, job.calibration, pool, callbacks.note)));
  }
  for (const std::string& note : NoteIdleOptions(asked, fitted.model)) callbacks.note(note);
  fitted.model.mutable_training()->set_rows_given(job.origins.Number(job.data.inputs.size() - 1));
  FARPOINT_ASSIGN_OR_RETURN(
      Trained trained,
      FitFlagAndCalibrate(std::move(fitted.model), job, job.split.training, pool, callbacks));
  for (const std::string& note : NoteUselessModel(job, trained.held_out)) callbacks.note(note);
  return trained;
}

void TuneAllocatorForTraining() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
}

}  // namespace farpoint
