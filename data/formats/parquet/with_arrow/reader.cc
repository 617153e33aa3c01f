#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/properties.h>

#include <exception>

#include "data/formats/parquet/parquet.h"

namespace farpoint {
namespace {

// A file's batches, with the reader that they depend on.
class FileBatches : public arrow::RecordBatchReader {
 public:
  arrow::Status Open(const std::string& path) {
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();  // Otherwise a row group's whole column is read at once.
    pages.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    ARROW_RETURN_NOT_OK(builder.OpenFile(path, false, pages));

    parquet::ArrowReaderProperties batches;
    batches.set_pre_buffer(false);
    batches.set_batch_size(4096);
    // Spark's dates such as 9999-12-31 overflow in nanoseconds.
    batches.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    ARROW_RETURN_NOT_OK(builder.properties(batches)->Build(&file_));
    return file_->GetRecordBatchReader().Value(&batches_);
  }

  std::shared_ptr<arrow::Schema> schema() const override { return batches_->schema(); }

  // No exception may cross the C interface.
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override try {
    ARROW_RETURN_NOT_OK(batches_->ReadNext(batch));
    return *batch ? (*batch)->Validate() : arrow::Status::OK();
  } catch (const std::exception& error) {
    return arrow::Status::IOError(error.what());
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

}  // namespace

absl::Status ReadParquet(const std::string& path, ArrowArrayStream& stream) {
  const auto batches = std::make_shared<FileBatches>();
  arrow::Status status = batches->Open(path);
  if (status.ok()) status = arrow::ExportRecordBatchReader(batches, &stream);
  return status.ok() ? absl::OkStatus() : Invalid(path, " cannot be read: ", status.message());
}

}  // namespace farpoint
