// The outside of a model file or checkpoint: its kind, format version and checksum.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/status.h"
#include "google/protobuf/message.h"

namespace farpoint {

inline constexpr int kFormatVersion = 3;

uint32_t Crc32(std::string_view bytes, uint32_t so_far = 0);

template <typename T>
uint32_t Crc32Of(const std::vector<T>& values, uint32_t so_far = 0) {
  return Crc32({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}, so_far);
}

// `kind` is "model" or "checkpoint".
std::string Seal(const std::string& kind, const google::protobuf::MessageLite& content);
// Gives the file's format, from which the content is still to be migrated.
absl::StatusOr<int> Unseal(const std::string& kind, std::string_view bytes,
                           google::protobuf::Message& content);

}  // namespace farpoint
