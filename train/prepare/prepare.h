// Training's first step: which rows do what, and in which schema.
#pragma once

#include <cstdint>
#include <optional>

#include "farpoint/v1/checkpoint.pb.h"
#include "train/prepare/split.h"
#include "train/train.h"

namespace farpoint {

// A job whose data is in the model's schema, and whose options include those of an `init` model.
struct Prepared {
  // Whether it is a series that is judged on its later rows and then fitted on all. The papers'
  // models are fitted once.
  bool forward() const {
    return data.schema.in_time_order() && !options.plain && !data.schema.has_image() &&
           options.holdout != 0;
  }

  TrainOptions options;
  std::optional<v1::Model> init;
  uint32_t data_hash = 0;  // Of the data as it was given.
  Dataset data;
  Split split;
  Dataset validation, calibration;  // Either may have no rows.
  RowOrigins origins;
  std::vector<v1::TargetTransform> transforms;  // Their kinds, if those are already chosen.
  bool cross_fit = false;             // See CrossFit. `split` then only chooses the transforms.
  bool calibrated_elsewhere = false;  // If so, `calibration` is no part of `data`.
  // Only `learn` has these: training rows that were unfamiliar, and rows confirmed as faults.
  Indices novel;
  Rows faults;
};

// Whether a table of so many rows is small enough to be cross-fitted, and large enough.
bool SuitsCrossFitting(const v1::Schema& schema, size_t rows);

// A `checkpoint` that has begun supplies the split and the schema. Whatever would stop the
// calibration is refused here, before the long part.
absl::StatusOr<Prepared> Prepare(TrainJob job, const v1::TrainingCheckpoint& checkpoint,
                                 const Callbacks& callbacks);

}  // namespace farpoint
