#include "farpoint/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/cpu_quota.h"
#include "base/interrupt.h"

namespace farpoint {

namespace {

// Waking a thread takes longer than the gaps between the loops of a training step, so it polls
// first.
template <typename Predicate>
void Await(std::condition_variable& signal, std::unique_lock<std::mutex>& lock, Predicate ready) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  while (!ready() && std::chrono::steady_clock::now() < until) {
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
  }
  signal.wait(lock, ready);
}

}  // namespace

int AvailableCores() {
  cpu_set_t cores;
  const int allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::min(allowed, CpuQuota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(allowed));
}

ThreadPool::ThreadPool(int threads) {
  for (int i = 1; i < threads; ++i) {
    workers_.emplace_back([this] {
      std::unique_lock lock(mutex_);
      while (!closing_) {
        RunTasks(lock);
        Await(started_, lock, [this] { return closing_ || next_ < count_; });
      }
    });
  }
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  started_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::Run(size_t count, const std::function<void(size_t)>& task) {
  const std::lock_guard turn(turn_);
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = unfinished_ = count;
  next_ = 0;
  if (count > 1) started_.notify_all();
  RunTasks(lock);
  Await(ended_, lock, [this] { return unfinished_ == 0; });
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

void ThreadPool::RunTasks(std::unique_lock<std::mutex>& lock) {
  while (next_ < count_) {
    const size_t index = next_++;
    const auto& task = *task_;
    lock.unlock();
    try {
      Interruptible::Poll();
      task(index);
      lock.lock();
    } catch (...) {
      lock.lock();
      if (!thrown_) thrown_ = std::current_exception();
      unfinished_ -= count_ - next_;
      next_ = count_;
    }
    if (--unfinished_ == 0) ended_.notify_one();
  }
}

}  // namespace farpoint
