#include "server/core/scheduler.h"

namespace farpoint::server {

struct Scheduler::Loop {
  const std::function<void(size_t)>& task;
  const std::function<bool()>& abandoned;
  // Guarded by the scheduler's mutex.
  size_t count, begun = 0, ended = 0;
  std::condition_variable finished;
};

Scheduler::Scheduler(int threads) {
  for (int i = 0; i < threads; ++i) workers_.emplace_back([this] { Work(); });
}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  queued_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

bool Scheduler::Run(size_t count, const std::function<void(size_t)>& task,
                    const std::function<bool()>& abandoned) {
  if (count == 0) return true;
  Loop loop{task, abandoned, count};
  std::unique_lock lock(mutex_);
  turns_.push_back(&loop);
  queued_.notify_one();
  loop.finished.wait(lock, [&] { return loop.ended == loop.count; });
  return loop.count == count;
}

void Scheduler::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    queued_.wait(lock, [this] { return closing_ || !turns_.empty(); });
    if (closing_) return;
    Loop& loop = *turns_.front();
    turns_.pop_front();
    lock.unlock();
    const bool abandoned = loop.abandoned();
    lock.lock();
    if (abandoned) {
      loop.count = loop.begun;
    } else {
      const size_t index = loop.begun++;
      if (loop.begun < loop.count) {
        turns_.push_back(&loop);
        queued_.notify_one();
      }
      lock.unlock();
      loop.task(index);
      lock.lock();
      ++loop.ended;
    }
    if (loop.ended == loop.count) loop.finished.notify_one();
  }
}

}  // namespace farpoint::server
