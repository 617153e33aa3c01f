#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace farpoint::server {

// Spreads many callers' loops over a few threads. The loops take turns, one task each, so a short
// one never waits for the whole of a long one.
class Scheduler {
 public:
  explicit Scheduler(int threads);
  ~Scheduler();

  // Calls `task(i)` for each i below `count`. Before each, one thread at a time asks `abandoned`;
  // once that is true no more tasks begin, and the result is false. Either way none is running on
  // return.
  bool Run(size_t count, const std::function<void(size_t)>& task,
           const std::function<bool()>& abandoned);

 private:
  struct Loop;
  void Work();

  std::mutex mutex_;
  std::condition_variable queued_;
  std::deque<Loop*> turns_;  // Loops with tasks yet to begin. Guarded by mutex_.
  bool closing_ = false;     // Guarded by mutex_.

  std::vector<std::thread> workers_;
};

}  // namespace farpoint::server
