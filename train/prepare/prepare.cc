#include "train/prepare/prepare.h"

#include <utility>

#include "base/option_name.h"
#include "data/table/clock.h"
#include "data/table/schema.h"
#include "model/calibration/calibrate.h"
#include "model/store/shapes.h"
#include "train/optimise/checkpoint.h"
#include "train/prepare/advice.h"
#include "train/prepare/distribution.h"
#include "train/prepare/order.h"
#include "train/prepare/outliers.h"
#include "train/prepare/warm_start.h"

namespace farpoint {
namespace {

absl::Status UseModelSchema(const v1::TrainingCheckpoint& checkpoint, const Prepared& prepared,
                            TrainJob& job) {
  v1::Schema schema;
  if (!checkpoint.starts().empty()) {
    schema = checkpoint.starts(0).schema();
  } else if (job.init) {
    schema = InheritedSchema(*job.init, job.data.schema);
  } else {
    // A series and a small table are fitted on all their rows in the end.
    schema = (job.data.schema.in_time_order() && !job.options.plain) || prepared.cross_fit
                 ? job.data.schema
                 : SeenSchema(job.data, prepared.split.training);
    FARPOINT_ASSIGN_OR_RETURN(const v1::TargetDistribution distribution,
                              ChooseDistribution(job, prepared.split.training));
    schema.set_distribution(distribution);
  }
  FARPOINT_RETURN_IF_ERROR(RemapToSchema(schema, job.data));
  if (schema.in_time_order()) job.data.metadata.times = Clock(schema).Times(job.data.inputs);
  return job.calibration ? RemapToSchema(schema, *job.calibration) : absl::OkStatus();
}

}  // namespace

// An exact GP costs the cube of the rows, and the model holds them all.
bool SuitsCrossFitting(const v1::Schema& schema, size_t rows) {
  constexpr size_t kLeastRows = 20, kLargeTable = 4000, kMostValues = size_t{1} << 20;
  return !schema.targets().empty() && !schema.has_image() && !schema.in_time_order() &&
         rows >= kLeastRows && rows < kLargeTable &&
         rows * (RowWidth(schema) + OutputCount(schema)) <= kMostValues;
}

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

  // Each of these options asks for one run, or for a memory of its own size.
  const TrainOptions& asked = job.options;
  prepared.cross_fit = fresh &&
                       !(asked.plain || asked.steps || asked.restarts || asked.holdout ||
                         asked.memory > 0 || job.init) &&
                       SuitsCrossFitting(job.data.schema, job.data.inputs.size());
  const Split parts =
      prepared.cross_fit && !job.calibration ? Split{split.all(), {}, split.all()} : split;
  for (const std::string& note : Advise(job, parts)) callbacks.note(note);
  const absl::Status used = UseModelSchema(checkpoint, prepared, job);
  FARPOINT_RETURN_IF_ERROR(
      fresh && !job.init ? used : At(fresh ? no_warm_start : callbacks.checkpoint, used));

  prepared.options = std::move(job.options);
  prepared.init = std::move(job.init);
  prepared.origins = std::move(job.origins);
  prepared.validation = Subset(job.data, split.validation);
  prepared.calibration =
      job.calibration ? *std::move(job.calibration) : Subset(job.data, split.calibration);
  prepared.data = std::move(job.data);
  // The flag of a series or a small table is calibrated on each row in turn.
  const bool all_calibrate =
      (prepared.cross_fit || prepared.forward()) && !prepared.calibrated_elsewhere;
  FARPOINT_RETURN_IF_ERROR(UsableRows(all_calibrate ? prepared.data : prepared.calibration,
                                      prepared.options.false_alarm_rate)
                               .status());
  return prepared;
}

}  // namespace farpoint
