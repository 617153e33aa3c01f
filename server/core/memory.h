// The memory that callers can make the server hold. Each step of a request, from its bytes to the
// reply that waits to be read, takes its share before it allocates.
#pragma once

#include <atomic>
#include <cstddef>

#include "farpoint/status.h"
#include "server/core/budget.h"

namespace farpoint::server {

// How --max-memory is divided.
struct MemoryPlan {
  explicit MemoryPlan(size_t total)
      : requests(total / 2),
        grpc_buffers(total / 4),
        scrapes(total / 32),
        connections((total - requests - grpc_buffers - scrapes) / kConnectionBytes) {}

  // Of a connection with TLS that is reading a request.
  static constexpr size_t kConnectionBytes = size_t{112} << 10;

  size_t requests;
  size_t grpc_buffers;  // For messages that are still arriving, which only gRPC itself can see.
  size_t scrapes;       // For pages of metrics that wait to be read.
  size_t connections;   // A count.
};

// Thread-safe.
class MemoryBudget {
 public:
  // One request's share. For one thread at a time.
  class Share {
   public:
    explicit Share(MemoryBudget& budget) : budget_(budget), share_(budget.bytes_) {}

    // Takes `bytes` more. The larger a share, the more it must leave free, so that large requests
    // never crowd out small ones.
    absl::Status Hold(size_t bytes);
    // Call it once all but `bytes` have been freed.
    void KeepAtMost(size_t bytes);
    // Of the whole budget.
    size_t limit() const { return budget_.bytes_.limit(); }

   private:
    MemoryBudget& budget_;
    Budget::Share share_;
  };

  explicit MemoryBudget(size_t bytes) : bytes_(bytes) {}

  // Whether even a request of one row would be refused.
  bool exhausted() const;
  // Whether a request has been refused for what others hold, since the last time this was asked.
  bool TakeShortage() { return shortage_.exchange(false); }

 private:
  size_t SpareBeside(size_t share) const;

  Budget bytes_;
  std::atomic<bool> shortage_ = false;
};

// Makes the allocator give large free blocks back, so that the process's size follows the budget.
void TuneAllocator();

}  // namespace farpoint::server
