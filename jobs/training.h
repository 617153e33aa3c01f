// What a user asks of `train`, in the command or in Python, and how that becomes a job.
#pragma once

#include <string>

#include "data/read/dataset_reader.h"
#include "jobs/note.h"
#include "train/train.h"

namespace farpoint {

struct TrainingRequest {
  // Images are folders without Parquet, or have labels that are no .npy file.
  bool images() const;
  absl::Status Validate() const;
  absl::StatusOr<Dataset> Read(const Note& note, TableReport* report = nullptr) const;

  Paths data;
  std::string labels;
  ColumnOptions columns;
  TrainOptions options;
  std::optional<int64_t> max_rows;
};

// What a job may take besides its rows. Each may be empty.
struct TrainingExtras {
  Paths calibration;
  std::string calibration_labels, checkpoint;
  std::optional<v1::Model> init;
  bool chose_ood_score = false;  // If not, it is that of `init`.
};

absl::StatusOr<TrainJob> ReadJob(TrainingRequest request, TrainingExtras extras, const Note& note,
                                 TableReport& report);

}  // namespace farpoint
