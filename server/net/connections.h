#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace farpoint::server {

// Limits the number of open connections. At the limit, the oldest one that has sent no
// authenticated request is closed to make room, so idle connections cannot lock callers out.
// Thread-safe.
//
// The transports own the sockets, and gRPC does not say when it closes one. So each is known by its
// inode, and closed ones are forgotten when room is short.
class Connections {
 public:
  explicit Connections(size_t limit) : limit_(limit) {}

  size_t limit() const { return limit_; }

  // False if there is no room. A `peer` is ADDRESS:PORT.
  bool Admit(int socket, const std::string& peer);
  bool HasRoom();
  void MarkAuthenticated(const std::string& peer);
  // All that has arrived on it so far.
  uint64_t BytesReceived(const std::string& peer);

 private:
  struct Connection {
    // Whether `descriptor` is this connection's socket, and not a later file with its number.
    bool Is(int descriptor) const;
    // Runs `action` on a descriptor that cannot be closed meanwhile, unless the socket is gone.
    template <typename Action>
    void With(const Action& action) const;

    int socket;
    ino_t inode;
    uint64_t arrival;
    bool authenticated = false;
  };
  using Table = std::multimap<std::string, Connection>;

  bool Full();
  Table::iterator OldestUnauthenticated();

  const size_t limit_;
  std::mutex mutex_;
  Table by_peer_;          // Guarded by mutex_.
  uint64_t arrivals_ = 0;  // Guarded by mutex_.
};

// Raises the limit on open files as far as is allowed, and returns it.
size_t RaiseFileLimit();

}  // namespace farpoint::server
