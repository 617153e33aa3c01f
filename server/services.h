// The two gRPC services. Every method but the probes passes the same token check and is counted.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/engine.h"
#include "server/metrics.h"
#include "server/repository.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace farpoint::server {

// What the services work with. All of it must outlive them.
struct Backend {
  const Repository& repository;
  Engine& engine;
  const RequestMetrics& unknown_model;
  std::function<bool()> ready;
  std::string token;  // Empty lets everyone in.
  size_t max_streams;
};

std::vector<std::unique_ptr<grpc::Service>> MakeServices(const Backend& backend);

}  // namespace farpoint::server
