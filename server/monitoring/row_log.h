#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "farpoint/status.h"
#include "server/core/observer.h"

namespace farpoint::server {

// Keeps every answered row in `directory`, as a line of JSON with its time, ID, version, cells as
// sent and answers. Requests only queue their lines, and a thread writes them. A line that finds
// the queue full, or that cannot be written, is counted in the model's metrics and dropped.
absl::StatusOr<std::unique_ptr<Observer>> StartRowLog(const std::string& directory,
                                                      size_t max_bytes);

}  // namespace farpoint::server
