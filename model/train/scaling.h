// What the training rows say about how any row is to be read.
#pragma once

#include "farpoint/v1/model.pb.h"
#include "model/train/split.h"

namespace farpoint {

// The schema without the categories that none of `rows` has.
v1::Schema SeenSchema(const Dataset& data, const Indices& rows);

// Restates the data in a schema with the same columns, in any order. Categories that it does not
// list become kUnseen; a class that it does not list is an error.
absl::Status Restate(const v1::Schema& schema, Dataset& data);

absl::StatusOr<v1::Scaling> FitScaling(const Dataset& data, const Indices& rows);

// Sets `scaling.imputation`, by regressing each input that may be missing on the other columns.
absl::Status FitImputation(const Dataset& data, const Indices& rows, v1::Scaling& scaling);

}  // namespace farpoint
