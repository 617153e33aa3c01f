#pragma once

#include "server/core/observer.h"
#include "server/options.h"

namespace farpoint::server {

// All the observers that `options` ask for.
absl::StatusOr<Observers> StartObservers(const ServerOptions& options);

}  // namespace farpoint::server
