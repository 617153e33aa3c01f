#include "train/optimise/checkpoint.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "farpoint/model_file.h"
#include "model/calibration/calibrate.h"
#include "model/store/envelope.h"
#include "model/store/validate.h"

namespace farpoint {
namespace {

constexpr size_t kMaxBytes = 3 * kMaxModelBytes;

// Tells one job from another by its data and by what the user chose. Defaults are left out, as they
// may change from release to release, and so is what only matters after the last step.
uint32_t Identity(const TrainJob& job) {
  std::string text =
      absl::StrCat(job.data.schema.SerializeAsString(), job.init ? Checksum(*job.init) : "",
                   job.calibration ? " calibration" : "");
  const auto add = [&](const char* name, auto TrainOptions::*member) {
    if (job.options.*member == TrainOptions().*member) return;
    absl::StrAppend(&text, " ", name, "=", *std::optional(job.options.*member));
  };
  add("family", &TrainOptions::family);
  add("layers", &TrainOptions::layers);
  add("width", &TrainOptions::width);
  add("inducing", &TrainOptions::inducing);
  add("samples", &TrainOptions::samples);
  add("patch", &TrainOptions::patch);
  add("stride", &TrainOptions::stride);
  add("mean_function", &TrainOptions::mean_function);
  add("bound", &TrainOptions::bound);
  add("steps", &TrainOptions::steps);
  add("batch", &TrainOptions::batch);
  add("restarts", &TrainOptions::restarts);
  add("learning_rate", &TrainOptions::learning_rate);
  add("seed", &TrainOptions::seed);
  add("holdout", &TrainOptions::holdout);
  add("split", &TrainOptions::split);
  add("plain", &TrainOptions::plain);
  add("keep_wild", &TrainOptions::keep_wild);
  add("transform", &TrainOptions::transform);
  return Crc32(text, Crc32Of(job.data.groups, DataHash(job.data)));
}

absl::Status CheckParts(const v1::TrainingCheckpoint& checkpoint, size_t rows) {
  const auto is_row = [rows](uint64_t row) { return row < rows; };
  bool sound = std::ranges::all_of(checkpoint.validation_rows(), is_row) &&
               std::ranges::all_of(checkpoint.calibration_rows(), is_row) &&
               !StoredSplit(checkpoint, rows).training.empty();
  for (const v1::Model& start : checkpoint.starts()) {
    FARPOINT_RETURN_IF_ERROR(ValidateModel(start));
    sound = sound &&
            start.schema().SerializeAsString() == checkpoint.starts(0).schema().SerializeAsString();
  }
  return sound ? absl::OkStatus() : Invalid("the checkpoint is damaged; remove it to start afresh");
}

}  // namespace

absl::StatusOr<v1::TrainingCheckpoint> OpenCheckpoint(const std::string& path,
                                                      const TrainJob& job) {
  const uint32_t identity = Identity(job);
  v1::TrainingCheckpoint checkpoint;
  checkpoint.set_job(identity);
  if (std::error_code absent; !std::filesystem::exists(path, absent)) return checkpoint;
  FARPOINT_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxBytes));
  FARPOINT_RETURN_IF_ERROR(At(path, Unseal("checkpoint", bytes, checkpoint)));
  if (checkpoint.job() != identity) {
    return Invalid(path, " is the checkpoint of a run with other data or flags; repeat those, or ",
                   "remove it to start afresh");
  }
  FARPOINT_RETURN_IF_ERROR(At(path, CheckParts(checkpoint, job.data.inputs.size())));
  return checkpoint;
}

bool IsCheckpointOfFormat1(const std::string& path) {
  v1::TrainingCheckpoint checkpoint;
  return Unseal("checkpoint", ReadFile(path, kMaxBytes).value_or(""), checkpoint).ok() &&
         !checkpoint.starts().empty() && checkpoint.starts(0).format_version() < 2;
}

absl::Status SaveCheckpoint(const v1::TrainingCheckpoint& checkpoint, const std::string& path) {
  return WriteFileAtomically(path, Seal("checkpoint", checkpoint));
}

void StoreSplit(const Split& split, v1::TrainingCheckpoint& checkpoint) {
  checkpoint.mutable_validation_rows()->Assign(split.validation.begin(), split.validation.end());
  checkpoint.mutable_calibration_rows()->Assign(split.calibration.begin(), split.calibration.end());
}

Split StoredSplit(const v1::TrainingCheckpoint& checkpoint, size_t rows) {
  const auto &validation = checkpoint.validation_rows(),
             &calibration = checkpoint.calibration_rows();
  Split split{.validation = {validation.begin(), validation.end()},
              .calibration = {calibration.begin(), calibration.end()}};
  std::vector<bool> held_out(rows);
  for (const Indices* part : {&split.validation, &split.calibration}) {
    for (const size_t row : *part) held_out[row] = true;
  }
  for (size_t row = 0; row < rows; ++row) {
    if (!held_out[row]) split.training.push_back(row);
  }
  return split;
}

}  // namespace farpoint
