// The model file. Whatever a release wrote, every later release opens whole; whatever opens has
// passed its checksum and ValidateModel.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

inline constexpr size_t kMaxModelBytes = size_t{512} << 20;

std::string SerializeModel(const v1::Model& model);
absl::StatusOr<v1::Model> ParseModel(std::string_view bytes);

// Atomic: a failure leaves an existing file as it was.
absl::Status SaveModel(const v1::Model& model, const std::string& path);
absl::StatusOr<v1::Model> LoadModel(const std::string& path, size_t max_bytes = kMaxModelBytes);

// The CRC-32 of the model, as eight hexadecimal digits.
std::string Checksum(const v1::Model& model);

}  // namespace farpoint
