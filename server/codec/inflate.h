#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "farpoint/status.h"
#include "server/core/memory.h"

namespace farpoint::server {

// RESOURCE_EXHAUSTED, for a request of more than `max_bytes`.
absl::Status TooLarge(size_t max_bytes);

// Whether `bytes` begin with the header of gzip or zlib.
inline bool IsCompressed(std::string_view bytes) {
  if (bytes.size() < 2) return false;
  const int header =
      256 * static_cast<unsigned char>(bytes[0]) + static_cast<unsigned char>(bytes[1]);
  return header == 0x1f8b || (bytes[0] == 0x78 && header % 31 == 0);
}

// Undoes gzip or deflate, and stops as soon as the result passes `max_bytes`.
absl::StatusOr<std::string> Inflate(std::string_view bytes, size_t max_bytes,
                                    MemoryBudget::Share& memory);

// Appends to `text`, once `memory` holds the room that this takes.
absl::Status Append(std::string_view more, std::string& text, MemoryBudget::Share& memory);

}  // namespace farpoint::server
