// Whole data sets.
#pragma once

#include <string>
#include <vector>

#include "data/read/row_reader.h"
#include "data/table/column_options.h"
#include "data/table/table_report.h"
#include "farpoint/rows.h"
#include "farpoint/status.h"

namespace farpoint {

// Reads tables of any format and infers their schema; without targets, that of a guard. Rows stay
// in the files' order, less those without a target; any other fault of a row fails the call. Groups
// are numbered from 0 as they appear. What the user should know is added to `notes`, and that
// includes the columns left out unless there is a `report` to list them.
absl::StatusOr<Dataset> ReadTrainingTable(const Paths& paths, ColumnOptions options,
                                          std::vector<std::string>& notes,
                                          TableReport* report = nullptr);

// A note for each column that was left out without the user's asking.
std::vector<std::string> NotesOnUnusedColumns(const TableReport& report);

// Reads an IDX file with the IDX file of its `labels`, or folders with a folder of PNG and JPEG
// files for each class. Large images are scaled down. Any bad image fails the call.
absl::StatusOr<Dataset> ReadTrainingImages(const Paths& paths, const std::string& labels,
                                           std::vector<std::string>& notes);

// Reads a table or images for a model that exists. Bad rows are kept, with their errors. `targets`
// is empty if the data has none; otherwise it may hold kMissing, which is also what a row in its
// `errors` has, and kUnseen for an unknown class. Data without rows is an error.
absl::StatusOr<Dataset> ReadDataset(const Paths& paths, const v1::Schema& schema,
                                    const ReadOptions& options = {});

// All of a reader's rows. Having none is an error.
absl::StatusOr<Batch> ReadAll(RowReader& reader);

}  // namespace farpoint
