#include "train/prepare/prepare.h"

#include <utility>

#include "data/table/schema.h"
#include "model/calibration/calibrate.h"
#include "train/optimise/checkpoint.h"
#include "train/prepare/advice.h"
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
    schema = SeenSchema(job.data, split.training);
  }
  FARPOINT_RETURN_IF_ERROR(RemapToSchema(schema, job.data));
  return job.calibration ? RemapToSchema(schema, *job.calibration) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Prepared> Prepare(TrainJob job, const v1::TrainingCheckpoint& checkpoint,
                                 const Callbacks& callbacks) {
  const bool fresh = checkpoint.starts().empty();
  constexpr const char* kNoWarmStart = "cannot start from the --init model";
  if (job.init) {
    FARPOINT_RETURN_IF_ERROR(
        At(kNoWarmStart, InheritOptions(*job.init, job.data.schema, job.options)));
  }
  Prepared prepared{.data_hash = DataHash(job.data)};
  MarkOpenCategories(job.options, job.data);
  Split& split = prepared.split;
  FARPOINT_ASSIGN_OR_RETURN(split,
                            fresh ? SplitRows(job.data, job.options, job.calibration.has_value())
                                  : StoredSplit(checkpoint, job.data.inputs.size()));
  // A checkpoint of format 1 is finished on all rows, as it began.
  if (!job.options.plain && !job.options.keep_wild &&
      (fresh || checkpoint.starts(0).format_version() > 1)) {
    for (const std::string& note : RemoveOutliers(job.data, job.origins, split))
      callbacks.note(note);
  }
  for (const std::string& note : Advise(job, split)) callbacks.note(note);
  FARPOINT_RETURN_IF_ERROR(
      At(fresh ? kNoWarmStart : callbacks.checkpoint, UseModelSchema(checkpoint, split, job)));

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
