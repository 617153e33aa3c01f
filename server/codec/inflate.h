#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "farpoint/status.h"
#include "server/core/memory.h"

namespace farpoint::server {

// RESOURCE_EXHAUSTED, for a request of more than `max_bytes`.
absl::Status TooLarge(size_t max_bytes);

// Undoes gzip or deflate, and stops as soon as the result passes `max_bytes`.
absl::StatusOr<std::string> Inflate(std::string_view bytes, size_t max_bytes,
                                    MemoryBudget::Share& memory);

// Appends to `text`, once `memory` holds the room that this takes.
absl::Status Append(std::string_view more, std::string& text, MemoryBudget::Share& memory);

}  // namespace farpoint::server
