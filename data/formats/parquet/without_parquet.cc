// These are weak, so that with_arrow/ takes their place in a program that links it.
#include "data/formats/parquet/parquet.h"

namespace farpoint {
namespace {

constexpr const char* kGetArrow =
    "this build of farpoint has no Apache Arrow; scripts/build-with-conda makes one that has";

}  // namespace

[[gnu::weak]] absl::Status ReadParquet(const std::string& path, ArrowArrayStream& /*stream*/) {
  return Invalid(path, " is Parquet, and ", kGetArrow, ". Or convert the file to CSV");
}

[[gnu::weak]] absl::StatusOr<std::unique_ptr<ParquetCopier>> ParquetCopier::Open(
    int /*descriptor*/, const std::vector<TablePart>& /*parts*/) {
  return Invalid("Parquet cannot be written: ", kGetArrow,
                 ". Or, in Python, filter the Arrow table");
}

[[gnu::weak]] absl::StatusOr<std::unique_ptr<ParquetWriter>> ParquetWriter::Open(
    int /*descriptor*/, const RowReader& /*reader*/) {
  return Invalid("Parquet cannot be written: ", kGetArrow, ". Or write .csv or .jsonl");
}

}  // namespace farpoint
