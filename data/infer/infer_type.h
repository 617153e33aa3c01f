// Decides what a column of a training table holds, and makes its cells the values of Rows.
#pragma once

#include <string>
#include <vector>

#include "data/infer/raw_column.h"
#include "data/table/column_kind.h"
#include "data/table/column_options.h"
#include "data/table/table_report.h"
#include "farpoint/status.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

struct TypedColumn {
  bool is_numeric() const { return used && ColumnKindOf(feature) == ColumnKind::kNumber; }
  void LeaveOut(const std::string& why) {
    used = false;
    detail = why;
    values = {};
  }

  v1::Feature feature;
  std::vector<double> values;
  size_t column = 0;  // Its position in the table.
  bool used = true;
  bool is_identifier = false;  // It was left out as one.
  bool in_vector = false;      // It is an item of a column of lists.
  std::string detail;          // As in ColumnReport.
};

// What inference knows besides the cells.
struct InferenceContext {
  const ColumnOptions& options;
  const std::string& table;  // Its name, for messages.
  const RowOrigins& origins;
  std::vector<std::string>& notes;
};

// An input: numbers, categories or timestamps, or else an identifier or free text, which is left
// out unless --features named it. A `categorical` column is categories whatever it holds.
absl::StatusOr<TypedColumn> InferFeature(RawColumn& column, bool categorical,
                                         const InferenceContext& context);

// A target: numbers, or classes if it holds words or is `categorical`.
absl::StatusOr<TypedColumn> InferTarget(RawColumn& column, bool categorical,
                                        const InferenceContext& context);

// The classes of a target that holds only numbers, which nobody declared to be classes.
absl::StatusOr<TypedColumn> NumbersAsClasses(RawColumn& column, const InferenceContext& context);

absl::Status TooManyValues(const RawColumn& column, bool is_target, const std::string& table);

}  // namespace farpoint
