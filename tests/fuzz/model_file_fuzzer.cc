// Loads its input as a model file, and again as a file's content under a valid checksum, so that
// it reaches validation. Whatever loads must predict.
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "farpoint/model_file.h"
#include "farpoint/predictor.h"

namespace farpoint {
namespace {

void LoadAndPredict(std::string_view bytes) {
  absl::StatusOr<v1::Model> model = ParseModel(bytes);
  if (!model.ok()) return;
  const auto predictor = Predictor::Create(*std::move(model));
  if (!predictor.ok()) return;
  const v1::Schema& schema = (*predictor)->schema();
  Rows rows{.width = RowWidth(schema)};
  for (const double value : {0.0, kUnseen, kMissing, 1e30}) {
    rows.values.insert(rows.values.end(), rows.width, value);
  }
  const auto predictions =
      (*predictor)->Predict(rows, {.detail = true, .explain = !schema.has_image()});
  if (!predictions.ok() || ToColumns(schema, *predictions).empty()) std::abort();
}

}  // namespace
}  // namespace farpoint

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  farpoint::LoadAndPredict(bytes);
  // Real model files make the best seeds, so the content is taken from one if this is one.
  farpoint::v1::ModelFile file;
  if (!file.ParseFromArray(data, size) || file.content().empty()) file.set_content(data, size);
  if (farpoint::v1::Model model; model.ParseFromString(file.content())) {
    farpoint::LoadAndPredict(farpoint::SerializeModel(model));
  }
  return 0;
}
