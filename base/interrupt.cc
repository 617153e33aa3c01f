#include "base/interrupt.h"

#include <utility>

namespace farpoint {
namespace {

thread_local Interruptible* innermost = nullptr;

}  // namespace

Interruptible::Interruptible(void (*check)())
    : check_(check), outer_(std::exchange(innermost, this)) {}

Interruptible::~Interruptible() { innermost = outer_; }

void Interruptible::Poll() {
  if (innermost == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - innermost->last_ < std::chrono::milliseconds(100)) return;
  innermost->last_ = now;
  innermost->check_();
}

}  // namespace farpoint
