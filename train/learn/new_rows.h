// Rows for a model to learn. They are read as it reads any rows, but may bring new categories and
// classes.
#pragma once

#include <string>
#include <vector>

#include "data/read/row_reader.h"
#include "data/table/table_report.h"

namespace farpoint {

struct NewRows {
  // Its schema is the model's, with new categories and classes after the known ones.
  Dataset data;
  RowOrigins origins;
  size_t offered = 0;  // Those without a target included.
};

// How the reader of ReadNewRows must be opened. `group` names a column, or is empty.
ReadOptions UpdateReading(const v1::Schema& schema, const std::string& group = "",
                          ReadOptions options = {});

// Leaves out rows without a target, and says so in `notes`. Any other fault of a row fails the
// call.
absl::StatusOr<NewRows> ReadNewRows(RowReader& reader, const v1::Schema& schema,
                                    std::vector<std::string>& notes);

// Confirmed faults, from a reader with `allow_missing`. Any fault of a row fails the call.
absl::StatusOr<Rows> ReadFaults(RowReader& reader);

}  // namespace farpoint
