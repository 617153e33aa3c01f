#include "model/train/train.h"

#include <malloc.h>

#include <utility>

#include "farpoint/predictor.h"
#include "model/drift/profile.h"
#include "model/features/effects.h"
#include "model/flag/fit.h"
#include "model/store/envelope.h"
#include "model/train/calibrate.h"
#include "model/train/checkpoint.h"
#include "model/train/initialise.h"
#include "model/train/prepare.h"
#include "model/train/refine.h"
#include "model/train/relevance.h"
#include "model/train/review.h"

namespace farpoint {
namespace {

absl::StatusOr<v1::Model> TrainNetwork(const Prepared& job, v1::TrainingCheckpoint& checkpoint,
                                       ThreadPool& pool, const Callbacks& callbacks) {
  if (checkpoint.starts().empty()) FARPOINT_RETURN_IF_ERROR(Initialise(job, checkpoint));
  const TrainingSet set(job.data, job.split.training, checkpoint.starts(0).scaling());
  FARPOINT_ASSIGN_OR_RETURN(v1::Model model,
                            Optimise(checkpoint, set, job.validation, pool, callbacks));
  DropFolds(*model.mutable_scaling());
  // A checkpoint of format 1 is finished as the papers' model, which it began as.
  if (model.format_version() > 1) FARPOINT_RETURN_IF_ERROR(Refine(job, set, pool, model));
  model.set_format_version(kFormatVersion);
  FARPOINT_RETURN_IF_ERROR(MeasureRelevance(set, model));
  return model;
}

// The last step: ranks the calibration rows, as the serving predictor answers them.
absl::StatusOr<Trained> Calibrate(v1::Model model, const Prepared& job, ThreadPool& pool,
                                  const Callbacks& callbacks) {
  if (job.calibration.inputs.size() == 0) return Trained{std::move(model)};
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                            predictor->Predict(job.calibration.inputs, {}, &pool));
  FARPOINT_ASSIGN_OR_RETURN(Calibrated calibrated, Calibrate(model, job.calibration, answers,
                                                             job.options.false_alarm_rate));
  for (const std::string& note : calibrated.notes) callbacks.note(note);
  *model.mutable_calibration() = std::move(calibrated.calibration);
  ProfilePredictions(answers, model);
  const Scores scores = Score(model.schema(), answers, job.calibration.targets);
  for (const std::string& note : NoteUselessModel(job, scores)) callbacks.note(note);
  return Trained{std::move(model), scores};
}

}  // namespace

absl::StatusOr<Trained> Train(TrainJob given, const Callbacks& callbacks) {
  FARPOINT_RETURN_IF_ERROR(given.options.Validate());
  FARPOINT_ASSIGN_OR_RETURN(v1::TrainingCheckpoint checkpoint,
                            OpenCheckpoint(callbacks.checkpoint, given));
  FARPOINT_ASSIGN_OR_RETURN(const Prepared job, Prepare(std::move(given), checkpoint, callbacks));
  ThreadPool pool(job.options.threads);
  const bool guard = job.data.schema.targets().empty();
  FARPOINT_ASSIGN_OR_RETURN(
      v1::Model model, guard ? EncodedModel(job) : TrainNetwork(job, checkpoint, pool, callbacks));

  const TrainingSet set(job.data, job.split.training, model.scaling());
  for (const std::string& note : NoteIdleOptions(job.options, model)) callbacks.note(note);
  KeepRows(job, set, model);
  model.mutable_ood_score()->set_kind(job.options.ood_score);
  FARPOINT_RETURN_IF_ERROR(FitFlag(set, model));
  *model.mutable_profile() = FitProfile(job.data, job.split.training);
  return Calibrate(std::move(model), job, pool, callbacks);
}

void TuneAllocatorForTraining() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
}

}  // namespace farpoint
