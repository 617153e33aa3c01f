#pragma once

#include <memory>
#include <string>

#include "data/read/row_reader.h"

namespace farpoint {

// RowReader::Open for an image model. The columns that can be kept are "file" and "label".
absl::StatusOr<std::unique_ptr<RowReader>> OpenImageRows(const Paths& paths,
                                                         const v1::Schema& schema,
                                                         const ReadOptions& options);

}  // namespace farpoint
