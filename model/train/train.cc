#include "model/train/train.h"

#include <malloc.h>

#include <set>

#include "farpoint/predictor.h"
#include "model/predict/detail.h"
#include "model/store/validate.h"
#include "model/table/schema.h"
#include "model/table/text.h"
#include "model/train/advice.h"
#include "model/train/calibrate.h"
#include "model/train/checkpoint.h"
#include "model/train/fit_support.h"
#include "model/train/presets.h"
#include "model/train/relevance.h"
#include "model/train/scaling.h"
#include "model/train/warm_start.h"

namespace farpoint {
namespace {

// Puts the job's data into the model's schema.
absl::Status SettleSchema(const v1::TrainingCheckpoint& checkpoint, const Split& split,
                          TrainJob& job) {
  v1::Schema schema;
  if (!checkpoint.starts().empty()) {
    schema = checkpoint.starts(0).schema();
  } else if (job.init) {
    FARPOINT_RETURN_IF_ERROR(InheritOptions(*job.init, job.data.schema, job.options));
    schema = InheritedSchema(*job.init, job.data.schema);
  } else {
    schema = SeenSchema(job.data, split.training);
  }
  FARPOINT_RETURN_IF_ERROR(Restate(schema, job.data));
  return job.calibration ? Restate(schema, *job.calibration) : absl::OkStatus();
}

// Fits the scaling, and gives the checkpoint an untrained model for each restart.
absl::Status AddStarts(const TrainJob& job, const Indices& rows, uint32_t data_hash,
                       v1::TrainingCheckpoint& checkpoint) {
  FARPOINT_ASSIGN_OR_RETURN(v1::Model outline, Outline(job.options, job.data.schema, rows.size()));
  outline.mutable_training()->set_data_hash(data_hash);
  outline.mutable_training()->mutable_options()->set_holdout(1 - static_cast<double>(rows.size()) /
                                                                     job.data.inputs.size());
  outline.mutable_ood_score()->set_kind("entropy");  // Until there is a support layer.
  v1::Scaling& scaling = *outline.mutable_scaling();
  FARPOINT_ASSIGN_OR_RETURN(scaling, job.init ? job.init->scaling() : FitScaling(job.data, rows));
  FARPOINT_RETURN_IF_ERROR(FitImputation(job.data, rows, scaling));

  const TrainingSet set(job.data, rows, scaling);
  for (uint64_t restart = 0; restart <= outline.training().options().restarts(); ++restart) {
    v1::Model& start = *checkpoint.add_starts() = outline;
    v1::TrainingOptions& options = *start.mutable_training()->mutable_options();
    options.set_seed(options.seed() + (restart << 32));
    if (job.init) {
      FARPOINT_RETURN_IF_ERROR(InheritStages(*job.init, set, start));
    } else {
      Random random(options.seed(), 1);
      FARPOINT_RETURN_IF_ERROR(AddStages(set, random, start));
    }
    FARPOINT_RETURN_IF_ERROR(ValidateModel(start));
    if (options.steps() == 0) options.set_steps(StepBudget(start));
  }
  return absl::OkStatus();
}

// Such as "variance_noise_y", for the targets "y" and "noise_y".
absl::Status CheckColumnNames(const v1::Model& start) {
  std::set<std::string> names;
  for (const OutputColumn& column :
       ToColumns(start.schema(), {.detail_names = DetailNames(start)})) {
    if (names.insert(column.name).second) continue;
    return Invalid("two output columns would be named ", Quote(column.name), "; rename a target");
  }
  return absl::OkStatus();
}

// Fits the flag, and scores the calibration rows.
absl::StatusOr<Trained> Finish(v1::Model model, const TrainJob& job, const TrainingSet& set,
                               ThreadPool& pool, const Watch& watch) {
  model.mutable_ood_score()->set_kind(job.options.ood_score);
  FARPOINT_RETURN_IF_ERROR(FitOodScore(set, model));
  FARPOINT_RETURN_IF_ERROR(MeasureRelevance(set, model));
  if (!job.calibration) return Trained{std::move(model)};

  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                            predictor->Predict(job.calibration->inputs, {}, &pool));
  FARPOINT_ASSIGN_OR_RETURN(Calibrated calibrated, Calibrate(model, *job.calibration, answers,
                                                             job.options.false_alarm_rate));
  for (const std::string& note : calibrated.notes) watch.note(note);
  *model.mutable_calibration() = std::move(calibrated.calibration);
  const Scores scores = Score(model.schema(), answers, job.calibration->targets);
  return Trained{std::move(model), scores};
}

}  // namespace

absl::StatusOr<Trained> Train(TrainJob job, const Watch& watch) {
  FARPOINT_RETURN_IF_ERROR(job.options.Validate());
  const uint32_t hash = DataHash(job.data);
  FARPOINT_ASSIGN_OR_RETURN(v1::TrainingCheckpoint checkpoint,
                            OpenCheckpoint(watch.checkpoint, job));
  const bool fresh = checkpoint.starts().empty();
  FARPOINT_ASSIGN_OR_RETURN(const Split split,
                            fresh ? SplitRows(job.data, job.options, job.calibration.has_value())
                                  : StoredSplit(checkpoint, job.data.inputs.size()));
  for (const std::string& note : Advise(job, split)) watch.note(note);
  FARPOINT_RETURN_IF_ERROR(At(fresh ? "cannot start from the --init model" : watch.checkpoint,
                              SettleSchema(checkpoint, split, job)));

  const Dataset validation = Subset(job.data, split.validation);
  if (!split.calibration.empty()) job.calibration = Subset(job.data, split.calibration);
  const Dataset none;  // What would stop the calibration is better said before the long part.
  FARPOINT_RETURN_IF_ERROR(
      UsableRows(job.calibration ? *job.calibration : none, job.options.false_alarm_rate).status());

  if (fresh) {
    StoreSplit(split, checkpoint);
    FARPOINT_RETURN_IF_ERROR(AddStarts(job, split.training, hash, checkpoint));
    FARPOINT_RETURN_IF_ERROR(CheckColumnNames(checkpoint.starts(0)));
  }
  const TrainingSet set(job.data, split.training, checkpoint.starts(0).scaling());
  ThreadPool pool(job.options.threads);
  FARPOINT_ASSIGN_OR_RETURN(v1::Model model, Search(checkpoint, set, validation, pool, watch));
  return Finish(std::move(model), job, set, pool, watch);
}

void TuneAllocatorForTraining() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
}

}  // namespace farpoint
