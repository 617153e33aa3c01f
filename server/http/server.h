#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include "server/http/message.h"
#include "server/net/secrets.h"
#include "server/options.h"

namespace farpoint::server {

// The HTTP/1.1 transport, on Boost.Beast. No thread ever waits for a caller.
class HttpServer {
 public:
  // What it refers to must outlive the server.
  struct Options {
    HttpSite site;
    MemoryBudget& memory;
    const Secrets* secrets;  // For TLS, if they have it. May be null.
    size_t max_body_bytes;
    size_t max_threads;
    Seconds transfer_timeout;  // For a request to arrive, and again for its response to be read.
    Seconds idle_timeout;      // Between requests.
  };

  explicit HttpServer(Options options);
  ~HttpServer();

  void Adopt(int socket, const std::string& peer);
  // From now on, new requests are refused.
  void Refuse();
  // Waits until the other requests have ended, and cancels those that remain at `deadline`.
  void Drain(std::chrono::system_clock::time_point deadline);

 private:
  struct Parts;
  template <typename Stream>
  class Session;

  std::unique_ptr<Parts> parts_;
};

}  // namespace farpoint::server
