#pragma once

#include <chrono>
#include <cstddef>
#include <memory>

#include "server/core/call.h"

namespace farpoint::server {

// The gRPC transport. It takes calls as bytes, so that the token is checked before a message is
// read, and the memory before it is inflated or parsed.
class GrpcServer {
 public:
  // Of the messages that are still arriving, gRPC holds at most about `buffer_bytes`.
  static std::unique_ptr<GrpcServer> Start(const Backend& backend, size_t buffer_bytes);
  virtual ~GrpcServer() = default;

  virtual void Adopt(int socket) = 0;
  // Refuses new calls, and cancels those that remain at `deadline`.
  virtual void Drain(std::chrono::system_clock::time_point deadline) = 0;
};

}  // namespace farpoint::server
