#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "farpoint/status.h"

struct mg_context;

namespace farpoint::server {

// /metrics for Prometheus, and the probes /healthz and /readyz. It is plain HTTP, so that probes
// work whatever the gRPC port demands.
class HttpEndpoint {
 public:
  // Both are called from the endpoint's own threads.
  struct Sources {
    std::function<std::string()> metrics;
    std::function<bool()> ready;
  };

  static absl::StatusOr<std::unique_ptr<HttpEndpoint>> Start(const std::string& address,
                                                             Sources sources);
  ~HttpEndpoint();

  int port() const;

 private:
  explicit HttpEndpoint(Sources sources) : sources_(std::move(sources)) {}

  Sources sources_;
  mg_context* context_ = nullptr;
};

}  // namespace farpoint::server
