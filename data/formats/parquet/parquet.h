// Parquet files. These functions need Apache Arrow: with_arrow/ has them, and in a program that
// does not link it they say how to get one that does.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "data/formats/arrow/arrow_abi.h"
#include "data/read/row_reader.h"
#include "farpoint/output_column.h"

namespace farpoint {

// Streams the file in batches, whose size does not depend on that of its row groups.
absl::Status ReadParquet(const std::string& path, ArrowArrayStream& stream);

// Copies some of the rows of Parquet files to one file with their schema. The columns that their
// folders give are added as text.
class ParquetCopier {
 public:
  // `descriptor` is that of an empty file, and stays open.
  static absl::StatusOr<std::unique_ptr<ParquetCopier>> Open(int descriptor,
                                                             const std::vector<TablePart>& parts);
  virtual ~ParquetCopier() = default;

  // For each of the next rows, whether to leave it out.
  virtual absl::Status Copy(const std::vector<bool>& left_out) = 0;
  virtual absl::Status Close() = 0;
};

// Writes answers, each after the cells that were kept from its input row. Those keep their types.
class ParquetWriter {
 public:
  // `descriptor` is that of an empty file, and stays open. `reader` must outlive the writer.
  static absl::StatusOr<std::unique_ptr<ParquetWriter>> Open(int descriptor,
                                                             const RowReader& reader);
  virtual ~ParquetWriter() = default;

  virtual absl::Status Write(const Cells& kept, const std::vector<OutputColumn>& columns,
                             const std::vector<size_t>& rows) = 0;
  virtual absl::Status Close() = 0;
};

}  // namespace farpoint
