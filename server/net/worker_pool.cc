#include "server/net/worker_pool.h"

#include <spdlog/spdlog.h>

#include <system_error>

namespace farpoint::server {

Crew::Shift::Shift(Crew& crew) : crew_(crew) {
  const std::lock_guard lock(crew.mutex_);
  if (++crew.answering_ < crew.threads_.size()) return;
  if (crew.joining_ || crew.threads_.size() == crew.max_threads_) return;
  try {
    crew.threads_.emplace_back(crew.loop_);
  } catch (const std::system_error& error) {
    spdlog::debug("requests wait, since no further thread starts: {}", error.what());
  }
}

Crew::Shift::~Shift() {
  const std::lock_guard lock(crew_.mutex_);
  --crew_.answering_;
}

void Crew::Start() {
  const std::lock_guard lock(mutex_);
  threads_.emplace_back(loop_);
}

void Crew::Join() {
  std::vector<std::thread> threads;
  {
    const std::lock_guard lock(mutex_);
    joining_ = true;
    threads.swap(threads_);
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace farpoint::server
