// Any bytes are either refused or read as sound rows, for training and for prediction.
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "model/io/dataset_reader.h"
#include "model/io/table_writer.h"

namespace farpoint {
namespace {

void Require(bool condition) {
  if (!condition) std::abort();
}

void CheckTraining(const std::string& path) {
  std::vector<std::string> notes;
  const auto data = ReadTrainingTable(path, {.targets = {"y"}}, notes);
  if (!data.ok()) return;
  Require(data->inputs.size() > 0 && data->inputs.size() == data->targets.size());
  for (const double y : data->targets.values) Require(std::isfinite(y));
  for (size_t i = 0; i < data->inputs.values.size(); ++i) {
    const v1::Feature& feature = data->schema.features(i % data->inputs.width);
    const double x = data->inputs.values[i];
    Require(std::isnan(x)                  ? feature.may_be_missing()
            : feature.categories().empty() ? std::isfinite(x)
                                           : x >= 0 && x < feature.categories_size());
  }
}

void CheckPrediction(const std::string& path) {
  v1::Schema schema;
  schema.add_features()->set_name("x");
  schema.add_targets("y");
  const auto reader = RowReader::Open(path, schema, {.keep = {"all"}});
  if (!reader.ok()) return;
  const auto batch = ReadAll(**reader);
  if (!batch.ok()) return;
  for (const OutputFormat format : {OutputFormat::kCsv, OutputFormat::kJsonLines}) {
    const TableWriter writer(format, (*reader)->kept_columns(), {});
    std::string text = writer.header();
    for (size_t row = 0; row < batch->inputs.size(); ++row) {
      Require(batch->inputs.errors.contains(row) || std::isfinite(batch->inputs[row][0]));
      writer.AppendRow(batch->kept, {}, row, text);
    }
    Require(IsUtf8(text));
  }
  for (const auto& [row, error] : batch->inputs.errors) Require(IsUtf8(error));
}

}  // namespace
}  // namespace farpoint

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("table", 0);
  farpoint::Require(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == size);
  const std::string path = "/dev/fd/" + std::to_string(file);
  farpoint::CheckTraining(path);
  farpoint::CheckPrediction(path);
  return 0;
}
