#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "data/formats/parquet/parquet.h"
#include "data/write/table_writer.h"

namespace farpoint {
namespace {

using MadeArray = arrow::Result<std::shared_ptr<arrow::Array>>;

// A row group is held until it is full.
constexpr size_t kValuesInRowGroup = size_t{1} << 22;

template <typename Builder>
MadeArray NumberArray(const OutputColumn& column, const std::vector<size_t>& rows) {
  Builder builder;
  ARROW_RETURN_NOT_OK(builder.Reserve(rows.size()));
  for (const size_t row : rows) {
    const double number = column.numbers[row];
    std::isnan(number) ? builder.UnsafeAppendNull()
                       : builder.UnsafeAppend(static_cast<typename Builder::value_type>(number));
  }
  return builder.Finish();
}

MadeArray AnswerArray(const OutputColumn& column, const std::vector<size_t>& rows) {
  using Kind = OutputColumn::Kind;
  if (column.kind == Kind::kNumber) return NumberArray<arrow::DoubleBuilder>(column, rows);
  if (column.kind == Kind::kCount) return NumberArray<arrow::Int64Builder>(column, rows);
  if (column.kind == Kind::kFlag) return NumberArray<arrow::BooleanBuilder>(column, rows);
  arrow::StringBuilder builder;
  for (const size_t row : rows) {
    const std::string& text = column.texts[row];
    ARROW_RETURN_NOT_OK(text.empty() ? builder.AppendNull() : builder.Append(text));
  }
  return builder.Finish();
}

// Kept cells are text that loses nothing, so Arrow can give them their type again.
MadeArray KeptArray(const RowReader& reader, size_t column, const Cells& kept,
                    const std::vector<size_t>& rows) {
  const std::string format = reader.kept_formats().empty() ? "u" : reader.kept_formats()[column];
  arrow::StringBuilder builder;
  for (const size_t row : rows) {
    const size_t i = row * reader.kept_columns().size() + column;
    const bool null = kept[i].empty() && (kept.literal(i) || format != "u");
    ARROW_RETURN_NOT_OK(null ? builder.AppendNull() : builder.Append(kept[i]));
  }
  ARROW_ASSIGN_OR_RAISE(const auto texts, builder.Finish());
  ArrowSchema description{.format = format.c_str(),
                          .release = [](ArrowSchema* self) { self->release = nullptr; }};
  ARROW_ASSIGN_OR_RAISE(const auto type, arrow::ImportType(&description));
  MadeArray typed = arrow::compute::Cast(*texts, type);
  if (typed.ok()) return typed;
  return arrow::Status::Invalid("column ", Quote(reader.kept_columns()[column]), ": ",
                                typed.status().message());
}

absl::Status Written(const arrow::Status& status) {
  return status.ok() ? absl::OkStatus() : Invalid("cannot write Parquet: ", status.message());
}

class ArrowParquetWriter : public ParquetWriter {
 public:
  ArrowParquetWriter(std::shared_ptr<arrow::io::OutputStream> sink, const RowReader& reader)
      : sink_(std::move(sink)), reader_(reader) {}

  absl::Status Write(const Cells& kept, const std::vector<OutputColumn>& columns,
                     const std::vector<size_t>& rows) override {
    return Written(WriteBatch(kept, columns, rows));
  }

  absl::Status Close() override { return file_ ? Written(file_->Close()) : absl::OkStatus(); }

 private:
  arrow::Status WriteBatch(const Cells& kept, const std::vector<OutputColumn>& columns,
                           const std::vector<size_t>& rows) {
    arrow::ArrayVector arrays;
    for (size_t column = 0; column < reader_.kept_columns().size(); ++column) {
      ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), KeptArray(reader_, column, kept, rows));
    }
    for (const OutputColumn& column : columns) {
      ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), AnswerArray(column, rows));
    }
    if (!file_) ARROW_RETURN_NOT_OK(Begin(OutputNames(reader_.kept_columns(), columns), arrays));
    return file_->WriteRecordBatch(*arrow::RecordBatch::Make(file_->schema(), rows.size(), arrays));
  }

  arrow::Status Begin(const std::vector<std::string>& names, const arrow::ArrayVector& arrays) {
    parquet::WriterProperties::Builder properties;
    properties.compression(arrow::Compression::SNAPPY);
    properties.max_row_group_length(std::max<size_t>(1024, kValuesInRowGroup / names.size()));
    arrow::FieldVector fields;
    for (size_t i = 0; i < names.size(); ++i) {
      fields.push_back(arrow::field(names[i], arrays[i]->type()));
      if (arrays[i]->type_id() == arrow::Type::DOUBLE) properties.disable_dictionary(names[i]);
    }
    return parquet::arrow::FileWriter::Open(
               arrow::Schema(fields), arrow::default_memory_pool(), sink_, properties.build(),
               parquet::ArrowWriterProperties::Builder().store_schema()->build())
        .Value(&file_);
  }

  std::shared_ptr<arrow::io::OutputStream> sink_;
  const RowReader& reader_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ParquetWriter>> ParquetWriter::Open(int descriptor,
                                                                   const RowReader& reader) {
  const auto sink = arrow::io::FileOutputStream::Open(dup(descriptor));
  FARPOINT_RETURN_IF_ERROR(Written(sink.status()));
  return std::make_unique<ArrowParquetWriter>(*sink, reader);
}

}  // namespace farpoint
