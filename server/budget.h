#pragma once

#include <atomic>
#include <cstddef>

namespace farpoint::server {

// A limit on how much of something is in use at once. Thread-safe, and it never waits.
class Budget {
 public:
  // Holds `amount` for its own lifetime, if that much is free.
  class Share {
   public:
    Share(Budget& budget, size_t amount) : budget_(budget), amount_(amount) {
      size_t free = budget_.free_;
      while (!granted_ && free >= amount) {
        granted_ = budget_.free_.compare_exchange_weak(free, free - amount);
      }
    }
    Share(const Share&) = delete;
    ~Share() {
      if (granted_) budget_.free_ += amount_;
    }

    bool granted() const { return granted_; }

   private:
    Budget& budget_;
    size_t amount_;
    bool granted_ = false;
  };

  explicit Budget(size_t limit) : free_(limit) {}

 private:
  std::atomic<size_t> free_;
};

}  // namespace farpoint::server
