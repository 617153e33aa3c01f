// From the schema that a data set was read with to that of a model.
#pragma once

#include "data/table/subset.h"
#include "farpoint/status.h"

namespace farpoint {

// The schema without the categories that none of `rows` has.
v1::Schema SeenSchema(const Dataset& data, const Indices& rows);

// Remaps the data to a schema with the same columns, in any order. Categories that it does not list
// become kUnseen; a class that it does not list is an error.
absl::Status RemapToSchema(const v1::Schema& schema, Dataset& data);

}  // namespace farpoint
