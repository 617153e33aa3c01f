#include "data/write/record_copier.h"

#include <string>
#include <utility>

namespace farpoint {

absl::StatusOr<RecordCopier> RecordCopier::Open(const RowReader& reader, Destination& out) {
  RecordCopier copier(out, reader.layout() == kJsonLayout);
  if (reader.layout() == kParquetLayout) {
    FARPOINT_ASSIGN_OR_RETURN(copier.parquet_,
                              ParquetCopier::Open(out.descriptor(), reader.parts()));
  }
  return copier;
}

absl::Status RecordCopier::Copy(const Verbatim& batch, const std::vector<bool>& left_out) {
  if (parquet_) return parquet_->Copy(left_out);
  for (size_t row = 0; row < left_out.size(); ++row) {
    // A file's last line may lack its end.
    if (std::exchange(part_, batch.parts[row]) != batch.parts[row] && inside_line_) Write("\n");
    std::string before(batch.before[row]);
    // In an array a comma stands only between two objects that are both kept.
    if (json_array_ && (left_out[row] || !has_rows_)) std::erase(before, ',');
    Write(before);
    if (left_out[row]) continue;
    Write(batch.rows[row]);
    has_rows_ = true;
  }
  Write(batch.after);
  return out_->Flush();
}

void RecordCopier::Write(std::string_view bytes) {
  if (bytes.empty()) return;
  out_->Write(bytes);
  inside_line_ = bytes.back() != '\n' && bytes.back() != '\r';
}

}  // namespace farpoint
