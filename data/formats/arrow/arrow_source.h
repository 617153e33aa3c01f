#pragma once

#include "data/formats/arrow/arrow_abi.h"
#include "data/read/table_source.h"

namespace farpoint {

// Takes over a stream of record batches: Parquet's, or those of pyarrow, Polars or Spark. A column
// "v" of lists of one length becomes the columns v_0, v_1 and so on.
OpenedSource OpenArrow(const TablePart& part, ArrowArrayStream& stream);

}  // namespace farpoint
