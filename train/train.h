// From a data set to a calibrated model.
#pragma once

#include <optional>

#include "data/table/table_report.h"
#include "evaluate/scores.h"
#include "train/optimise/restarts.h"
#include "train/options.h"

namespace farpoint {

struct TrainJob {
  Dataset data;
  TrainOptions options;
  std::optional<Dataset> calibration;  // In the schema of `data`; takes the place of held-out rows.
  std::optional<v1::Model> init;       // Its stages and scaling are the starting point.
  RowOrigins origins;                  // Where each row of `data` came from, if that is known.
  std::vector<KeyColumn> keys;
};

struct Trained {
  v1::Model model;
  // On the rows that calibrated. No rows if there were none.
  Scores held_out;
};

// The same job gives the same model, to the bit, on one SIMD target.
absl::StatusOr<Trained> Train(TrainJob given, const Callbacks& callbacks = {});

// Makes the whole process keep freed memory. Each step makes and frees the same large matrices, and
// handing them back to the system would cost more than the arithmetic.
void TuneAllocatorForTraining();

}  // namespace farpoint
