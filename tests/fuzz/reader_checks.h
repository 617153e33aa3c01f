// What must hold of any bytes that are read as a table.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "data/read/dataset_reader.h"
#include "data/write/table_writer.h"

namespace farpoint {

inline void Require(bool condition) {
  if (!condition) std::abort();
}

// The path of a file in memory that holds `bytes`, until the next call with this `kFile`.
template <int kFile = 0>
std::string FileOf(std::string_view bytes) {
  static const int file = memfd_create("table", 0);
  Require(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == bytes.size());
  return "/proc/self/fd/" + std::to_string(file);
}

// Each row has an error or finite values, and all that would be printed is UTF-8.
inline void CheckPrediction(const std::string& path, const v1::Schema& schema) {
  const auto reader = RowReader::Open(path, schema, {.keep_all = true});
  if (!reader.ok()) return;
  const auto batch = ReadAll(**reader);
  if (!batch.ok()) return;
  for (size_t i = 0; i < batch->inputs.values.size(); ++i) {
    const double x = batch->inputs.values[i];
    Require(std::isfinite(x) || batch->inputs.errors.contains(i / batch->inputs.width) ||
            (std::isnan(x) && schema.features(i % batch->inputs.width).may_be_missing()));
  }
  for (const OutputFormat format : {OutputFormat::kCsv, OutputFormat::kJsonLines}) {
    const TableWriter writer(format, (*reader)->kept_columns(), {});
    std::string text = writer.header();
    for (size_t row = 0; row < batch->inputs.size(); ++row) {
      writer.AppendRow(batch->kept, {}, row, text);
    }
    Require(IsUtf8(text));
  }
  for (const auto& [row, error] : batch->inputs.errors) Require(IsUtf8(error));
}

// A table is refused or gives sound rows, each with its origin. Its own schema then reads it.
inline void CheckTraining(const std::string& path, const ColumnOptions& options) {
  std::vector<std::string> notes;
  TableReport report;
  const auto data = ReadTrainingTable(path, options, notes, &report);
  if (!data.ok()) return;
  const size_t rows = data->inputs.size();
  Require(rows > 0 && report.origins.rows.size() == rows &&
          data->targets.values.size() == rows * data->schema.targets_size());
  for (const double y : data->targets.values) Require(std::isfinite(y));
  for (size_t i = 0; i < data->inputs.values.size(); ++i) {
    const v1::Feature& feature = data->schema.features(i % data->inputs.width);
    const double x = data->inputs.values[i];
    Require(std::isnan(x)                  ? feature.may_be_missing()
            : feature.categories().empty() ? std::isfinite(x)
                                           : x >= 0 && x < feature.categories_size());
  }
  CheckPrediction(path, data->schema);
}

}  // namespace farpoint
