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
  GrpcServer(const Backend& backend, size_t buffer_bytes);
  ~GrpcServer();

  void Adopt(int socket);
  // Refuses new calls, and cancels those that remain at `deadline`.
  void Drain(std::chrono::system_clock::time_point deadline);

 private:
  class Parts;
  class Rpc;

  std::unique_ptr<Parts> parts_;
};

}  // namespace farpoint::server
