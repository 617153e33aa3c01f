#include "train/optimise/initialise.h"

#include <set>

#include "data/table/text.h"
#include "model/features/target_encoding.h"
#include "model/gp/tensors.h"
#include "model/predict/detail.h"
#include "model/store/envelope.h"
#include "model/store/shapes.h"
#include "model/store/validate.h"
#include "train/family.h"
#include "train/optimise/budget.h"
#include "train/optimise/checkpoint.h"
#include "train/optimise/presets.h"
#include "train/prepare/encoding.h"
#include "train/prepare/warm_start.h"

namespace farpoint {
namespace {

// Such as "variance_noise_y", for the targets "y" and "noise_y".
absl::Status CheckColumnNames(const v1::Model& start) {
  std::set<std::string> names;
  for (const OutputColumn& column : ToColumns(
           start.schema(), {.options = {.detail = true}, .detail_names = DetailNames(start)})) {
    if (names.insert(column.name).second) continue;
    return Invalid("two output columns would be named ", Quote(column.name), "; rename a target");
  }
  return absl::OkStatus();
}

// An RBF kernel falls back to its mean beyond the inducing points, so it cuts off a long tail that
// is simply linear: a flight that leaves ten hours late also arrives ten hours late. With few rows
// for each input, the regression would overfit where the network does not.
void AddLinearMean(const Prepared& job, v1::Model& model) {
  constexpr int64_t kLeastRowsPerInput = 100;
  if (job.init) {
    if (job.init->has_linear_mean()) *model.mutable_linear_mean() = job.init->linear_mean();
  } else if (!job.options.plain && NumericTargets(model.schema()) > 0 &&
             model.training().rows() >= kLeastRowsPerInput * InputCount(model)) {
    Store(FitLinearMean(job.data, job.split.training, model.scaling()),
          model.mutable_linear_mean());
  }
  if (!model.has_linear_mean()) return;
  const TrainingSet set(job.data, job.split.training, model.scaling());
  Matrix range = set.Inputs(std::span(set.rows()).first(1)).replicate(2, 1);
  for (const Indices& rows : Stretches(set.rows(), 1 + set.rows().size() / 4096)) {
    const Matrix x = set.Inputs(rows);
    range.row(0) = range.row(0).cwiseMin(x.colwise().minCoeff());
    range.row(1) = range.row(1).cwiseMax(x.colwise().maxCoeff());
  }
  Store(range, model.mutable_input_range());
}

}  // namespace

absl::StatusOr<v1::Model> EncodedModel(const Prepared& job) {
  v1::Model model;
  model.set_format_version(kFormatVersion);
  *model.mutable_schema() = job.data.schema;
  v1::Training& training = *model.mutable_training();
  training.set_rows(std::ssize(job.split.training));
  training.set_data_hash(job.data_hash);
  v1::TrainingOptions& options = *training.mutable_options();
  options.set_seed(job.options.seed);
  options.set_plain(job.options.plain);

  options.set_holdout(1 - static_cast<double>(training.rows()) / job.data.inputs.size());
  FARPOINT_RETURN_IF_ERROR(FitEncoding(job, model));
  return model;
}

absl::Status Initialise(const Prepared& job, v1::TrainingCheckpoint& checkpoint) {
  const Indices& rows = job.split.training;
  StoreSplit(job.split, checkpoint);
  FARPOINT_ASSIGN_OR_RETURN(v1::Model outline, EncodedModel(job));
  FARPOINT_RETURN_IF_ERROR(ResolveDefaults(job.options, outline));
  outline.mutable_ood_score()->set_kind(v1::OOD_SCORE_KIND_ENTROPY);  // Until the flag is fitted.
  FARPOINT_RETURN_IF_ERROR(CheckMemoryNeed(outline));
  AddLinearMean(job, outline);

  const TrainingSet set(job.data, rows, outline.scaling());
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
    if (options.steps() == 0) options.set_steps(StepBudget(start, job.options));
  }
  return CheckColumnNames(checkpoint.starts(0));
}

}  // namespace farpoint
