#include "server/net/worker_pool.h"

#include <spdlog/spdlog.h>

#include <system_error>

namespace farpoint::server {

WorkerPool::BusyScope::BusyScope(WorkerPool& pool) : pool_(pool) {
  const std::lock_guard lock(pool.mutex_);
  if (++pool.busy_ < pool.threads_.size()) return;
  if (pool.joining_ || pool.threads_.size() == pool.max_threads_) return;
  try {
    pool.threads_.emplace_back(pool.loop_);
  } catch (const std::system_error& error) {
    spdlog::debug("requests wait, since no further thread starts: {}", error.what());
  }
}

WorkerPool::BusyScope::~BusyScope() {
  const std::lock_guard lock(pool_.mutex_);
  --pool_.busy_;
}

void WorkerPool::Start() {
  const std::lock_guard lock(mutex_);
  threads_.emplace_back(loop_);
}

void WorkerPool::Join() {
  std::vector<std::thread> threads;
  {
    const std::lock_guard lock(mutex_);
    joining_ = true;
    threads.swap(threads_);
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace farpoint::server
