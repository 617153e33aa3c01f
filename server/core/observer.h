#pragma once

#include <memory>
#include <vector>

#include "server/core/query.h"
#include "server/options.h"

namespace farpoint::server {

// Sees every query that was answered, before its reply is sent. It runs on many requests' threads
// at once, so it must be thread-safe and must not wait.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void Observe(const Query& query, const Predictions& predictions) = 0;
};

using Observers = std::vector<std::unique_ptr<Observer>>;

// All the observers that `options` ask for. monitoring/observers.cc lists them.
absl::StatusOr<Observers> StartObservers(const ServerOptions& options);

}  // namespace farpoint::server
