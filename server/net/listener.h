#pragma once

#include <functional>
#include <memory>
#include <string>

#include "farpoint/status.h"
#include "server/net/connections.h"

namespace farpoint::server {

// Accepts the connections of one port on a thread of its own, and goes on after any failure. gRPC's
// own listener stops for good when the process runs out of descriptors.
class Listener {
 public:
  struct Options {
    std::string flag;          // For messages.
    std::string address;       // HOST:PORT, for every address of HOST. 0.0.0.0 takes IPv6 too.
    Connections& connections;  // It must outlive the listener.
    // Takes over a socket that does not block, with the ADDRESS:PORT of its peer.
    std::function<void(int socket, const std::string& peer)> adopt;
  };

  static absl::StatusOr<std::unique_ptr<Listener>> Open(Options options);
  virtual ~Listener() = default;

  // HOST:PORT, with the port that was taken.
  virtual std::string address() const = 0;
  // Whether a connection would be accepted now.
  virtual bool accepting() const = 0;
  // Closes the port. `adopt` is not called after this.
  virtual void Close() = 0;
};

}  // namespace farpoint::server
