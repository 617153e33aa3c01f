// Whole data sets. A `path` of "-" is standard input.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "farpoint/rows.h"
#include "farpoint/status.h"
#include "model/io/row_reader.h"
#include "model/table/text.h"

namespace farpoint {

inline constexpr size_t kMaxCategories = 1000;     // Of one column; of classes too.
inline constexpr size_t kMaxEncodedInputs = 4096;  // Numeric columns plus all categories.

// What the user says about the columns of a training table.
struct ColumnOptions {
  std::vector<std::string> targets;
  std::vector<std::string> features;  // By default, all other columns.
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;
  std::vector<std::string> allow_missing;
  std::vector<std::string> na_values;
  std::optional<v1::Task> task;
  std::string group;
  std::optional<DecimalMark> decimal;  // By default, as the table's numbers show.
};

// Reads a CSV or JSON Lines table and infers its schema. Rows stay in the file's order, less those
// without a target; any other fault of a row fails the call. Groups are numbered from 0 as they
// appear. What the user should know is added to `notes`.
absl::StatusOr<Dataset> ReadTrainingTable(const std::string& path, const ColumnOptions& options,
                                          std::vector<std::string>& notes);

// Reads an IDX file with the IDX file of its `labels`, or a folder with a folder of PNG and JPEG
// files for each class. Large images are scaled down. Any bad image fails the call.
absl::StatusOr<Dataset> ReadTrainingImages(const std::string& path, const std::string& labels,
                                           std::vector<std::string>& notes);

// Reads a table or images for a model that exists. Bad rows are kept, with their errors. `targets`
// is empty if the data has none; otherwise it may hold kMissing, which is also what a row in its
// `errors` has, and kUnseen for an unknown class. Data without rows is an error.
absl::StatusOr<Dataset> ReadDataset(const std::string& path, const v1::Schema& schema,
                                    const ReadOptions& options = {});

// All of a reader's rows. Having none is an error.
absl::StatusOr<Batch> ReadAll(RowReader& reader);

}  // namespace farpoint
