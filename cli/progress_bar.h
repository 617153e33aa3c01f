#pragma once

#include <chrono>
#include <string>

#include "train/optimise/restarts.h"

namespace farpoint::cli {

// Shows training on standard error: one line that a terminal redraws, or a line now and then in a
// log.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ~ProgressBar() { Clear(); }

  void Show(const Progress& progress);
  // Callbacks that show progress here, and say notes. The bar must outlive them.
  Callbacks Follow();
  // Makes room for another message.
  void Clear();

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  bool terminal_, drawn_ = false;
  int64_t first_step_ = -1;
  Clock::time_point began_, shown_;
};

// As in "45 s" or "3 min 20 s".
std::string Duration(double seconds);

}  // namespace farpoint::cli
