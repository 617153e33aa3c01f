// The flags that `train` and `compare` share.
#pragma once

#include <string>

#include "cli/command.h"
#include "model/io/dataset_reader.h"
#include "model/train/options.h"

namespace farpoint::cli {

struct TrainingFlags {
  void Declare(CLI::App& app);
  // Images have --labels or are a folder; a table needs --target.
  bool images() const;
  absl::Status Validate() const;
  absl::StatusOr<Dataset> Read() const;

  std::string data, labels;
  ColumnOptions columns;
  TrainOptions options;
};

}  // namespace farpoint::cli
