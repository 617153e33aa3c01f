#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace farpoint::server {

// Beyond the limit on requests, for reading, writing and refusing.
inline constexpr size_t kSpareThreads = 8;

// The threads of a transport. All run one event loop, and the one that receives a request answers
// it, with no hand-over. There is always one more than are answering, up to a limit, so a long
// request holds up no other and a caller that is slow to send or read holds no thread.
class Crew {
 public:
  // Marks its thread as answering, for its own lifetime.
  class Shift {
   public:
    explicit Shift(Crew& crew);
    Shift(const Shift&) = delete;
    ~Shift();

   private:
    Crew& crew_;
  };

  Crew(size_t max_threads, std::function<void()> loop)
      : max_threads_(max_threads), loop_(std::move(loop)) {}

  void Start();
  // Call it once the loop has been told to end.
  void Join();

 private:
  const size_t max_threads_;
  const std::function<void()> loop_;

  std::mutex mutex_;
  std::vector<std::thread> threads_;  // Guarded by mutex_.
  size_t answering_ = 0;              // Guarded by mutex_.
  bool joining_ = false;              // Guarded by mutex_.
};

}  // namespace farpoint::server
