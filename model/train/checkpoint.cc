#include "model/train/checkpoint.h"

#include <filesystem>

#include "model/base/files.h"
#include "model/store/model_file.h"
#include "model/store/validate.h"

namespace farpoint {

uint32_t JobIdentity(uint32_t data_hash, const TrainOptions& o) {
  std::string text =
      absl::StrCat(o.family.value_or(""), " ", o.mean_function, " ", o.bound.value_or(""), " ",
                   o.steps.value_or(-1), " ", o.learning_rate, " ", o.seed, " ",
                   o.holdout.value_or(-1), " ", o.split);
  for (const std::optional<int>& size :
       {o.layers, o.width, o.inducing, o.samples, o.patch, o.stride, o.batch, o.restarts}) {
    absl::StrAppend(&text, " ", size.value_or(-1));
  }
  return Crc32(text, data_hash);
}

absl::StatusOr<v1::TrainingCheckpoint> OpenCheckpoint(const std::string& path, uint32_t job,
                                                      const v1::Schema& schema) {
  v1::TrainingCheckpoint checkpoint;
  checkpoint.set_job(job);
  if (std::error_code absent; !std::filesystem::exists(path, absent)) return checkpoint;
  FARPOINT_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, 3 * kMaxModelBytes));
  FARPOINT_RETURN_IF_ERROR(At(path, Unseal("checkpoint", bytes, checkpoint)));
  bool same = checkpoint.job() == job;
  for (const v1::Model& start : checkpoint.starts()) {
    FARPOINT_RETURN_IF_ERROR(At(path, ValidateModel(start)));
    same = same && start.schema().SerializeAsString() == schema.SerializeAsString();
  }
  if (same) return checkpoint;
  return Invalid(path, " is the checkpoint of a run with other data or flags; repeat those, or ",
                 "remove it to start afresh");
}

absl::Status SaveCheckpoint(const v1::TrainingCheckpoint& checkpoint, const std::string& path) {
  return WriteFileAtomically(path, Seal("checkpoint", checkpoint));
}

}  // namespace farpoint
