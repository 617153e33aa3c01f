#include "train/prepare/prepare.h"

#include <utility>

#include "base/option_name.h"
#include "data/table/clock.h"
#include "data/table/schema.h"
#include "model/calibration/calibrate.h"
#include "train/optimise/checkpoint.h"
#include "train/prepare/advice.h"
#include "train/prepare/order.h"
#include "train/prepare/outliers.h"
#include "train/prepare/warm_start.h"

namespace farpoint {
namespace {

absl::Status UseModelSchema(const v1::TrainingCheckpoint& checkpoint, const Split& split,
                            TrainJob& job) {
  v1::Schema schema;
  if (!checkpoint.starts().empty()) {
    schema = checkpoint.starts(0).schema();
  } else if (job.init) {
    schema = InheritedSchema(*job.init, job.data.schema);
  } else {
    // A series is fitted on all its rows in the end.
    schema = job.data.schema.in_time_order() && !job.options.plain
                 ? job.data.schema
                 : SeenSchema(job.data, split.training);
  }
  FARPOINT_RETURN_IF_ERROR(RemapToSchema(schema, job.data));
  if (schema.in_time_order()) job.data.metadata.times = Clock(schema).Times(job.data.inputs);
  return job.calibration ? RemapToSchema(schema, *job.calibration) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Prepared> Prepare(TrainJob job, const v1::TrainingCheckpoint& checkpoint,
                                 const Callbacks& callbacks) {
  const bool fresh = checkpoint.starts().empty();
  const std::string no_warm_start = "cannot start from the " + OptionName("init") + " model";
  if (job.init) {
    FARPOINT_RETURN_IF_ERROR(
        At(no_warm_start, InheritOptions(*job.init, job.data.schema, job.options)));
  }
  if (!fresh) job.options.plain |= checkpoint.starts(0).training().options().plain();
  Prepared prepared{.data_hash = DataHash(job.data),
                    .calibrated_elsewhere = job.calibration.has_value()};
  if (fresh || checkpoint.has_job()) {
    FARPOINT_ASSIGN_OR_RETURN(const std::string found, FindFolds(job));
    if (!found.empty()) callbacks.note(found);
  }
  MarkOpenCategories(job.options, job.data);
  Split& split = prepared.split;
  FARPOINT_ASSIGN_OR_RETURN(split,
                            fresh ? SplitRows(job.data, job.options, job.calibration.has_value())
                                  : StoredSplit(checkpoint, job.data.inputs.size()));
  const bool keep_outliers = job.options.plain || job.options.keep_wild;
  for (const std::string& note :
       keep_outliers ? WarnOfOutliers(job.data) : RemoveOutliers(job.data, job.origins, split)) {
    callbacks.note(note);
  }
  for (const std::string& note : Advise(job, split)) callbacks.note(note);
  FARPOINT_RETURN_IF_ERROR(
      At(fresh ? no_warm_start : callbacks.checkpoint, UseModelSchema(checkpoint, split, job)));

  prepared.options = std::move(job.options);
  prepared.init = std::move(job.init);
  prepared.origins = std::move(job.origins);
  prepared.validation = Subset(job.data, split.validation);
  prepared.calibration =
      job.calibration ? *std::move(job.calibration) : Subset(job.data, split.calibration);
  prepared.data = std::move(job.data);
  FARPOINT_RETURN_IF_ERROR(
      UsableRows(prepared.calibration, prepared.options.false_alarm_rate).status());
  return prepared;
}

}  // namespace farpoint
