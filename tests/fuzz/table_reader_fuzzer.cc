// Any bytes are either refused or read as sound rows, for training and for prediction. What follows
// a form feed is also a table of labels, which is joined to the rows before it.
#include <algorithm>
#include <cstdint>
#include <map>

#include "absl/strings/ascii.h"
#include "tests/fuzz/reader_checks.h"

namespace farpoint {
namespace {

v1::Schema SchemaOfXAndY(v1::Task task) {
  v1::Schema schema;
  schema.add_features()->set_name("x");
  schema.add_targets("y");
  schema.set_task(task);
  if (task == v1::TASK_CLASSIFICATION) {
    for (const char* name : {"1", "a"}) schema.add_classes(name);
  }
  return schema;
}

// Each joined row has one target, and rows with the same key have the same.
void CheckJoin(const std::string& rows, const std::string& labels, const v1::Schema& schema) {
  const auto reader = RowReader::Open(rows, schema, {.labels = labels, .keep = {"id"}, .on = "id"});
  if (!reader.ok()) return;
  const auto batch = ReadAll(**reader);
  if (!batch.ok()) return;
  Require(batch->targets.values.size() == batch->inputs.size());
  std::map<std::string_view, double> targets;
  for (size_t row = 0; row < batch->inputs.size(); ++row) {
    const std::string_view key = batch->kept[row];
    const double y = batch->targets.values[row];
    Require(!std::isinf(y));
    // Other keys may differ, and yet be kept as the same text.
    if (std::isnan(y) || key.empty() || !std::ranges::all_of(key, absl::ascii_isalnum)) continue;
    Require(targets.try_emplace(key, y).first->second == y);
  }
  for (const std::string& note : (*reader)->Notes()) Require(IsUtf8(note));
}

}  // namespace
}  // namespace farpoint

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace v1 = farpoint::v1;
  const std::string bytes(data, data + size), path = farpoint::FileOf(bytes);
  farpoint::CheckTraining(path, {.targets = {"y"}});
  farpoint::CheckTraining(path, {});
  v1::Schema schema = farpoint::SchemaOfXAndY(v1::TASK_REGRESSION);
  farpoint::CheckPrediction(path, schema);
  schema.mutable_features(0)->set_kind(v1::FEATURE_KIND_TIMESTAMP);
  farpoint::CheckPrediction(path, schema);

  const size_t feed = bytes.find('\f');
  if (feed == std::string::npos) return 0;
  const std::string rows = farpoint::FileOf(bytes.substr(0, feed));
  const std::string labels = farpoint::FileOf<1>(bytes.substr(feed + 1));
  for (const v1::Task task : {v1::TASK_REGRESSION, v1::TASK_CLASSIFICATION}) {
    farpoint::CheckJoin(rows, labels, farpoint::SchemaOfXAndY(task));
  }
  return 0;
}
