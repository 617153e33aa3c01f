#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "farpoint/status.h"

namespace farpoint::server {

// A limit on how much of something is in use at once. Thread-safe, and it never waits.
class Budget {
 public:
  // Holds what it has taken for its own lifetime. For one thread at a time.
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    ~Share() { budget_.free_ += amount_; }

    // Takes `more`, if `spare` is still free after that.
    [[nodiscard]] bool Take(size_t more, size_t spare = 0) {
      size_t free = budget_.free_;
      do {
        if (free < more + spare) return false;
      } while (!budget_.free_.compare_exchange_weak(free, free - more));
      amount_ += more;
      return true;
    }

    void KeepAtMost(size_t amount) {
      const size_t excess = amount_ - std::min(amount, amount_);
      budget_.free_ += excess;
      amount_ -= excess;
    }

    size_t amount() const { return amount_; }

   private:
    Budget& budget_;
    size_t amount_ = 0;
  };

  explicit Budget(size_t limit) : limit_(limit), free_(limit) {}

  size_t limit() const { return limit_; }
  size_t free() const { return free_; }

 private:
  const size_t limit_;
  std::atomic<size_t> free_;
};

inline constexpr char kTryLater[] = "; try again later";

// RESOURCE_EXHAUSTED for a request that may pass once others have ended.
template <typename... Parts>
absl::Status Busy(const Parts&... limit) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the server is at its limit of ", limit..., kTryLater));
}

}  // namespace farpoint::server
