#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace farpoint::server {

// Threads beyond the limit on requests, which read, write and send refusals.
inline constexpr size_t kSpareThreads = 8;

// The threads of a transport. All run one event loop, and the one that receives a request answers
// it. Up to a limit, the pool keeps one thread more than are busy, so a long request delays no
// other.
class WorkerPool {
 public:
  // Marks its thread as busy, for its own lifetime.
  class BusyScope {
   public:
    explicit BusyScope(WorkerPool& pool);
    BusyScope(const BusyScope&) = delete;
    ~BusyScope();

   private:
    WorkerPool& pool_;
  };

  WorkerPool(size_t max_threads, std::function<void()> loop)
      : max_threads_(max_threads), loop_(std::move(loop)) {}

  void Start();
  // Call it once the loop has been told to end.
  void Join();

 private:
  const size_t max_threads_;
  const std::function<void()> loop_;

  std::mutex mutex_;
  std::vector<std::thread> threads_;  // Guarded by mutex_.
  size_t busy_ = 0;                   // Guarded by mutex_.
  bool joining_ = false;              // Guarded by mutex_.
};

}  // namespace farpoint::server
