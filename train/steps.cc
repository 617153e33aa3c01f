#include "train/steps.h"

#include <utility>

#include "farpoint/predictor.h"
#include "model/calibration/calibrate.h"
#include "model/calibration/training_rows.h"
#include "model/drift/profile.h"
#include "model/features/target_encoding.h"
#include "model/flag/fit.h"
#include "model/store/envelope.h"
#include "train/optimise/initialise.h"
#include "train/refine/forecast.h"
#include "train/refine/kept_rows.h"
#include "train/refine/paths.h"
#include "train/refine/refine.h"
#include "train/refine/relevance.h"
#include "train/refine/review.h"

namespace farpoint {

absl::StatusOr<Trained> CalibrateOnHeldOut(v1::Model model, const Prepared& job, ThreadPool& pool,
                                           const Callbacks& callbacks) {
  if (job.calibration.inputs.size() == 0) return Trained{std::move(model)};
  if (!job.options.plain && !model.schema().in_time_order())
    FARPOINT_RETURN_IF_ERROR(FitLaterVariance(job.calibration, pool, model));
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                            predictor->Predict(job.calibration.inputs, {}, &pool));
  FARPOINT_ASSIGN_OR_RETURN(Calibrated calibrated, Calibrate(model, job.calibration, answers,
                                                             job.options.false_alarm_rate));
  std::ranges::for_each(WarnOfTrainingRows(model, job.calibration), callbacks.note);
  std::ranges::for_each(calibrated.notes, callbacks.note);
  *model.mutable_calibration() = std::move(calibrated.calibration);
  ProfilePredictions(answers, model);
  const Scores scores = Score(model.schema(), answers, job.calibration.targets);

  return Trained{std::move(model), scores};
}

absl::StatusOr<Fitted> FitNetwork(const Prepared& job, v1::TrainingCheckpoint& checkpoint,
                                  ThreadPool& pool, const Callbacks& callbacks) {
  if (checkpoint.starts().empty()) FARPOINT_RETURN_IF_ERROR(Initialise(job, checkpoint));
  TrainingSet set(job.data, job.split.training, checkpoint.starts(0).scaling());
  set.Favour(job.novel);
  Fitted fitted;
  v1::Model& model = fitted.model;
  FARPOINT_ASSIGN_OR_RETURN(model, Optimise(checkpoint, set, job.validation, pool, callbacks));
  DropFolds(*model.mutable_scaling());
  FARPOINT_RETURN_IF_ERROR(ThinPaths(job, pool, model));
  FARPOINT_ASSIGN_OR_RETURN(fitted.validation, Refine(job, set, pool, model));
  model.set_format_version(kFormatVersion);
  FARPOINT_RETURN_IF_ERROR(MeasureRelevance(set, model));
  return fitted;
}

absl::StatusOr<std::vector<double>> FitFlagAndProfile(const Prepared& job, const Indices& rows,
                                                      v1::Model& model) {
  TrainingSet set(job.data, rows, model.scaling());
  set.Favour(job.novel);
  KeepRows(job, set, model);
  *model.mutable_profile() = FitProfile(job.data, ResampleByWeight(rows, job.data.targets));
  return FitFlag(set, job.faults, job.options.ood_score, model);
}

}  // namespace farpoint
