#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace farpoint {

// The cores that this process may use, within its container's CPU quota.
int AvailableCores();

// Runs loops on `threads` threads, the caller's among them. Loops from several callers take turns.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  // Calls `task(i)` for each i below `count`, and returns when all have ended. If any throw, the
  // first exception is thrown again here, and tasks that had not begun by then are skipped.
  void Run(size_t count, const std::function<void(size_t)>& task);

 private:
  void RunTasks(std::unique_lock<std::mutex>& lock);

  std::mutex turn_;  // Held for a whole loop.
  std::mutex mutex_;
  std::condition_variable started_, ended_;
  // Guarded by mutex_.
  const std::function<void(size_t)>* task_ = nullptr;
  size_t count_ = 0, next_ = 0, unfinished_ = 0;
  std::exception_ptr thrown_;
  bool closing_ = false;

  std::vector<std::thread> workers_;
};

}  // namespace farpoint
