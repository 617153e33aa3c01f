#include "train/optimise/checkpoint.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_join.h"
#include "base/files.h"
#include "farpoint/model_file.h"
#include "model/calibration/calibrate.h"
#include "model/store/envelope.h"
#include "model/store/migrate.h"
#include "model/store/validate.h"

namespace farpoint {
namespace {

constexpr size_t kMaxBytes = 3 * kMaxModelBytes;

// Tells one job from another by its data and by what the user chose. Defaults are left out, as they
// may change from release to release, and so is what only matters after the last step.
uint32_t Identity(const TrainJob& job) {
  std::string text =
      absl::StrCat(job.init ? Checksum(*job.init) : "", job.calibration ? " calibration" : "");
  std::map<std::string, std::string> chosen = ChosenOptions(job.options);
  for (const char* later : {"threads", "memory", "ood_score", "false_alarm_rate"})
    chosen.erase(later);
  absl::StrAppend(&text, absl::StrJoin(chosen, " ", absl::PairFormatter("=")));
  return Crc32(text, Crc32Of(job.data.metadata.groups, DataHash(job.data)));
}

absl::StatusOr<v1::TrainingCheckpoint> ReadCheckpoint(const std::string& path) {
  FARPOINT_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxBytes));
  v1::TrainingCheckpoint checkpoint;
  const absl::StatusOr<int> format = Unseal("checkpoint", bytes, checkpoint);
  FARPOINT_RETURN_IF_ERROR(At(path, format.status()));
  Migrate(*format, checkpoint);
  return checkpoint;
}

bool HasRowsOf(const v1::TrainingCheckpoint& checkpoint, const TrainJob& job) {
  return std::ranges::all_of(checkpoint.starts(), [&](const v1::Model& start) {
    const v1::Training& training = start.training();
    return std::round(training.rows() / (1 - training.options().holdout())) ==
           job.data.inputs.size();
  });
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
  FARPOINT_ASSIGN_OR_RETURN(checkpoint, ReadCheckpoint(path));
  if (checkpoint.has_job() ? checkpoint.job() != identity : !HasRowsOf(checkpoint, job)) {
    return Invalid(path, " is the checkpoint of a run with other data or flags; repeat those, or ",
                   "remove it to start afresh");
  }
  FARPOINT_RETURN_IF_ERROR(At(path, CheckParts(checkpoint, job.data.inputs.size())));
  return checkpoint;
}

std::optional<v1::Model> CheckpointStart(const std::string& path) {
  const absl::StatusOr<v1::TrainingCheckpoint> checkpoint = ReadCheckpoint(path);
  if (!checkpoint.ok() || checkpoint->starts().empty()) return std::nullopt;
  return checkpoint->starts(0);
}

absl::Status SaveCheckpoint(const v1::TrainingCheckpoint& checkpoint, const std::string& path,
                            const Access& sources) {
  return WriteFileAtomically(path, Seal("checkpoint", checkpoint), sources);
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
