#include "farpoint/model_file.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/files.h"
#include "model/store/envelope.h"
#include "model/store/migrate.h"
#include "model/store/validate.h"

namespace farpoint {

std::string SerializeModel(const v1::Model& model) { return Seal("model", model); }

absl::StatusOr<v1::Model> ParseModel(std::string_view bytes) {
  if (bytes.size() > kMaxModelBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a model may take at most ", kMaxModelBytes, " bytes"));
  }
  v1::Model model;
  FARPOINT_ASSIGN_OR_RETURN(const int format, Unseal("model", bytes, model));
  Migrate(format, model);
  FARPOINT_RETURN_IF_ERROR(ValidateModel(model));
  return model;
}

absl::Status SaveModel(const v1::Model& model, const std::string& path) {
  FARPOINT_RETURN_IF_ERROR(ValidateModel(model));
  return WriteFileAtomically(path, SerializeModel(model));
}

absl::StatusOr<v1::Model> LoadModel(const std::string& path, size_t max_bytes) {
  FARPOINT_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, max_bytes));
  absl::StatusOr<v1::Model> model = ParseModel(bytes);
  if (!model.ok()) return At(path, model.status());
  return model;
}

std::string Checksum(const v1::Model& model) {
  return absl::StrFormat("%08x", Crc32(model.SerializeAsString()));
}

}  // namespace farpoint
