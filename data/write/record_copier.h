#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "base/destination.h"
#include "data/formats/parquet/parquet.h"
#include "data/read/row_reader.h"

namespace farpoint {

// Copies a table without some of its rows. Text is copied to the byte, with its header, comments
// and blank lines, and Parquet with its schema.
class RecordCopier {
 public:
  // `reader` must be verbatim, and have a layout. `out` must outlive the copier.
  static absl::StatusOr<RecordCopier> Open(const RowReader& reader, Destination& out);

  // Takes the reader's next batch.
  absl::Status Copy(const Verbatim& batch, const std::vector<bool>& left_out);
  absl::Status Close() { return parquet_ ? parquet_->Close() : absl::OkStatus(); }

 private:
  RecordCopier(Destination& out, bool json_array) : out_(&out), json_array_(json_array) {}
  void Write(std::string_view bytes);

  Destination* out_;
  bool json_array_;
  std::unique_ptr<ParquetCopier> parquet_;
  size_t part_ = 0;
  bool has_rows_ = false, inside_line_ = false;
};

}  // namespace farpoint
