// What `train` does between its arguments and its output, in the command and in Python.
#pragma once

#include "data/read/dataset_reader.h"
#include "jobs/note.h"
#include "train/train.h"

namespace farpoint {

// The files of a run, and its options. All but `data` may be empty.
struct TrainRequest {
  Paths data, calibration;
  std::string calibration_labels;
  std::optional<v1::Model> init;
  TrainOptions options;

  // Images are folders without Parquet, or have labels that are no .npy file.
  bool images() const;
  absl::Status Validate() const;
  absl::StatusOr<Dataset> Read(const Note& note, TableReport* report = nullptr) const;
};

// Without a `report` to list them, the columns that are left out come as notes.
absl::StatusOr<Trained> RunTraining(TrainRequest request, const Callbacks& callbacks,
                                    TableReport* report = nullptr);

}  // namespace farpoint
