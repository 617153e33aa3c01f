// Lets the host of the library, such as Python, end long work.
#pragma once

#include <chrono>

namespace farpoint {

// While it lives, long work on this thread calls `check` about ten times a second. To end the work,
// that throws.
class Interruptible {
 public:
  explicit Interruptible(void (*check)());
  Interruptible(const Interruptible&) = delete;
  ~Interruptible();

  // To be called often by long work. Without an Interruptible on this thread it does nothing.
  static void Poll();

 private:
  void (*check_)();
  Interruptible* outer_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace farpoint
