#include "server/scheduler.h"

#include <chrono>

namespace farpoint::server {

constexpr std::chrono::milliseconds kAskEvery{10};

struct Scheduler::Loop {
  const std::function<void(size_t)>& task;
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
  Loop loop{task, count};
  const auto done = [&] { return loop.ended == loop.count; };
  std::unique_lock lock(mutex_);
  turns_.push_back(&loop);
  queued_.notify_all();
  while (!loop.finished.wait_for(lock, kAskEvery, done)) {
    lock.unlock();
    const bool stop = abandoned();
    lock.lock();
    if (stop) {
      std::erase(turns_, &loop);
      loop.count = loop.begun;
      loop.finished.wait(lock, done);
      return false;
    }
  }
  return true;
}

void Scheduler::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    queued_.wait(lock, [this] { return closing_ || !turns_.empty(); });
    if (closing_) return;
    Loop& loop = *turns_.front();
    turns_.pop_front();
    const size_t index = loop.begun++;
    if (loop.begun < loop.count) turns_.push_back(&loop);
    lock.unlock();
    loop.task(index);
    lock.lock();
    if (++loop.ended == loop.count) loop.finished.notify_one();
  }
}

}  // namespace farpoint::server
