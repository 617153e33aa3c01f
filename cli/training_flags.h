// The flags that `train` and `compare` share.
#pragma once

#include <string>

#include "cli/command.h"
#include "model/io/dataset_reader.h"
#include "model/train/options.h"

namespace farpoint::cli {

struct TrainingFlags {
  void Declare(CLI::App& app);
  // Images are folders, or have --labels that are no .npy file.
  bool images() const;
  absl::Status Validate() const;
  absl::StatusOr<Dataset> Read(TableReport* report = nullptr) const;
  // Every file that is read.
  std::vector<std::string> DataFiles() const;

  Paths data;
  std::string labels;
  ColumnOptions columns;
  TrainOptions options;
};

}  // namespace farpoint::cli
