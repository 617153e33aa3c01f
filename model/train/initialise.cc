#include "model/train/initialise.h"

#include <set>

#include "model/features/fit.h"
#include "model/predict/detail.h"
#include "model/store/validate.h"
#include "model/table/text.h"
#include "model/train/checkpoint.h"
#include "model/train/presets.h"
#include "model/train/warm_start.h"

namespace farpoint {
namespace {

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

}  // namespace

absl::Status Initialise(const Prepared& job, v1::TrainingCheckpoint& checkpoint) {
  const Indices& rows = job.split.training;
  StoreSplit(job.split, checkpoint);
  FARPOINT_ASSIGN_OR_RETURN(v1::Model outline,
                            ResolveDefaults(job.options, job.data.schema, rows.size()));
  outline.mutable_training()->set_data_hash(job.data_hash);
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
  return CheckColumnNames(checkpoint.starts(0));
}

}  // namespace farpoint
