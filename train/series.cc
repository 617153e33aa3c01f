#include "train/series.h"

#include "data/table/text.h"
#include "farpoint/predictor.h"
#include "model/calibration/calibrate.h"
#include "model/drift/profile.h"
#include "model/store/shapes.h"
#include "train/family.h"
#include "train/optimise/initialise.h"
#include "train/refine/forecast.h"
#include "train/steps.h"

namespace farpoint {
namespace {

// Without held-out rows nothing can be chosen, so the forward run's choices are made again.
void KeepChoices(const v1::Model& forward, int64_t steps, Prepared& job) {
  job.options.steps = steps;
  job.options.restarts = 0;
  job.options.samples = forward.samples();
  if (!forward.has_memory()) job.options.memory = 0;
  const auto& transforms = forward.scaling().target_transforms();
  job.transforms.assign(transforms.begin(), transforms.end());
}

}  // namespace

absl::StatusOr<ForwardRun> JudgeOnLaterRows(v1::Model model, const Prepared& job,
                                            ThreadPool& pool) {
  const Dataset& later = job.validation;
  if (later.inputs.size() == 0) return ForwardRun{std::move(model)};
  if (GaussianTargets(model.schema()) > 0) {
    FARPOINT_RETURN_IF_ERROR(
        FitForecast(later, job.data.metadata.times[job.split.training.back()], pool, model));
  }
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  FARPOINT_ASSIGN_OR_RETURN(Predictions answers, predictor->Predict(later.inputs, {}, &pool));
  FARPOINT_ASSIGN_OR_RETURN(Calibrated calibrated, Calibrate(model, later, answers, std::nullopt));
  *model.mutable_calibration() = std::move(calibrated.calibration);
  Inflate(model);
  const Scores scores = Score(model.schema(), answers, later.targets);
  return ForwardRun{std::move(model), std::move(answers), scores};
}

absl::StatusOr<Trained> FitOnAllRows(const ForwardRun& forward, int64_t steps, Prepared job,
                                     ThreadPool& pool, const Callbacks& callbacks) {
  const v1::Model& older = forward.model;
  const Indices newest = job.calibrated_elsewhere ? Indices() : job.split.calibration;
  job.split = {job.split.all()};
  job.validation = Subset(job.data, {});
  v1::Model model;
  if (job.data.schema.targets().empty()) {
    FARPOINT_ASSIGN_OR_RETURN(model, EncodedModel(job));
  } else {
    const std::optional<int> memory = job.options.memory;
    KeepChoices(older, steps, job);
    v1::TrainingCheckpoint checkpoint;
    FARPOINT_ASSIGN_OR_RETURN(Fitted fitted,
                              FitNetwork(job, checkpoint, pool,
                                         {.note = callbacks.note, .progress = callbacks.progress}));
    model = std::move(fitted.model);
    job.options.memory = memory;
    model.mutable_training()->mutable_options()->set_memory(older.training().options().memory());
    *model.mutable_training()->mutable_choices() = older.training().choices();
    for (v1::Choice& choice : *model.mutable_training()->mutable_choices()) {
      if (choice.part() == "memory" && model.has_memory())
        choice.set_chosen(Count(model.memory().points().rows(), "row"));
    }
  }
  if (older.has_forecast()) {
    *model.mutable_forecast() = older.forecast();
    model.mutable_forecast()->set_last_time(job.data.metadata.times[job.split.training.back()]);
  }
  if (older.has_class_calibration()) {
    // The biases made up for rows that it has now seen.
    v1::ClassCalibration& classes = *model.mutable_class_calibration() = older.class_calibration();
    classes.clear_biases();
    classes.mutable_biases()->Resize(model.schema().classes_size(), 0);
  }
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<double> scores,
                            FitFlagAndProfile(job, job.split.training, model));
  if (job.calibrated_elsewhere) return CalibrateOnHeldOut(std::move(model), job, pool, callbacks);

  // A guard has had no forward run, and its newest rows give its usual entropies.
  Calibrated calibrated{older.calibration()};
  if (calibrated.calibration.distributional_entropies().empty()) {
    FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
    const Dataset rows = Subset(job.data, newest.empty() ? job.split.training : newest);
    FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                              predictor->Predict(rows.inputs, {}, &pool));
    FARPOINT_ASSIGN_OR_RETURN(calibrated, Calibrate(model, rows, answers, std::nullopt));
    calibrated.notes.clear();
  }
  const auto& forward_scores = calibrated.calibration.scores_in_order();
  FARPOINT_RETURN_IF_ERROR(CalibrateFlag(
      scores.empty() ? std::vector(forward_scores.begin(), forward_scores.end()) : scores,
      job.options.false_alarm_rate, calibrated));
  std::ranges::for_each(calibrated.notes, callbacks.note);
  *model.mutable_calibration() = std::move(calibrated.calibration);
  if (forward.answers.rows > 0) ProfilePredictions(forward.answers, model);
  return Trained{std::move(model), forward.scores};
}

}  // namespace farpoint
