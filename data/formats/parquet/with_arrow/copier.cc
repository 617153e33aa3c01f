#include <arrow/array/util.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <parquet/arrow/writer.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "data/formats/parquet/parquet.h"

namespace farpoint {
namespace {

absl::Status Copied(const arrow::Status& status) {
  return status.ok() ? absl::OkStatus() : Invalid("cannot copy Parquet: ", status.message());
}

// Reads the files a second time, in step with the reader of their cells.
class ArrowParquetCopier : public ParquetCopier {
 public:
  ArrowParquetCopier(std::shared_ptr<arrow::io::OutputStream> sink, std::vector<TablePart> parts)
      : sink_(std::move(sink)), parts_(std::move(parts)) {}

  absl::Status Copy(const std::vector<bool>& left_out) override {
    return Copied(CopyRuns(left_out));
  }
  absl::Status Close() override { return file_ ? Copied(file_->Close()) : absl::OkStatus(); }

 private:
  arrow::Status CopyRuns(const std::vector<bool>& left_out) {
    for (auto row = left_out.begin(); row != left_out.end();) {
      while (!batch_ || batch_->num_rows() == 0) ARROW_RETURN_NOT_OK(NextBatch());
      const int64_t run =
          std::min<int64_t>(std::find(row, left_out.end(), !*row) - row, batch_->num_rows());
      if (!*row) ARROW_RETURN_NOT_OK(file_->WriteRecordBatch(*batch_->Slice(0, run)));
      batch_ = batch_->Slice(run);
      row += run;
    }
    return arrow::Status::OK();
  }

  // Leaves no batch if it has moved on to the next file.
  arrow::Status NextBatch() {
    if (batches_) ARROW_RETURN_NOT_OK(batches_->ReadNext(&batch_));
    if (!batch_) return OpenNextFile();
    const TablePart& part = parts_[next_part_ - 1];
    for (const auto& [name, value] : part.partition) {
      if (batch_->schema()->GetFieldIndex(name) >= 0) continue;
      const auto cell = value.empty() ? arrow::StringScalar() : arrow::StringScalar(value);
      ARROW_ASSIGN_OR_RAISE(const auto column,
                            arrow::MakeArrayFromScalar(cell, batch_->num_rows()));
      ARROW_ASSIGN_OR_RAISE(batch_, batch_->AddColumn(batch_->num_columns(), name, column));
    }
    if (!file_) return Begin(*batch_->schema());
    if (batch_->schema()->Equals(*file_->schema())) return arrow::Status::OK();
    return arrow::Status::Invalid(
        part.path, " has another schema than the files before it; take them one at a time");
  }

  arrow::Status OpenNextFile() {
    if (next_part_ == parts_.size())
      return arrow::Status::Invalid("the files changed while they were read");
    ArrowArrayStream stream{};
    const absl::Status read = ReadParquet(parts_[next_part_++].path, stream);
    if (!read.ok()) return arrow::Status::Invalid(std::string{read.message()});
    return arrow::ImportRecordBatchReader(&stream).Value(&batches_);
  }

  arrow::Status Begin(const arrow::Schema& schema) {
    constexpr int64_t kValuesInRowGroup = 1 << 22;  // A row group is held until it is full.
    parquet::WriterProperties::Builder properties;
    properties.compression(arrow::Compression::SNAPPY);
    properties.max_row_group_length(
        std::clamp<int64_t>(kValuesInRowGroup / schema.num_fields(), 1024, 1 << 16));
    return parquet::arrow::FileWriter::Open(
               schema, arrow::default_memory_pool(), sink_, properties.build(),
               parquet::ArrowWriterProperties::Builder().store_schema()->build())
        .Value(&file_);
  }

  std::shared_ptr<arrow::io::OutputStream> sink_;
  std::vector<TablePart> parts_;
  size_t next_part_ = 0;
  std::shared_ptr<arrow::RecordBatchReader> batches_;
  std::shared_ptr<arrow::RecordBatch> batch_;  // What is left of it.
  std::unique_ptr<parquet::arrow::FileWriter> file_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ParquetCopier>> ParquetCopier::Open(
    int descriptor, const std::vector<TablePart>& parts) {
  const auto sink = arrow::io::FileOutputStream::Open(dup(descriptor));
  FARPOINT_RETURN_IF_ERROR(Copied(sink.status()));
  return std::make_unique<ArrowParquetCopier>(*sink, parts);
}

}  // namespace farpoint
