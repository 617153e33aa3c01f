#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

namespace farpoint::server {

// Runs `step` after `pause`, and again after each pause that it returns, until the thread is
// destroyed.
inline std::jthread Periodically(std::chrono::duration<double> pause,
                                 std::function<std::chrono::duration<double>()> step) {
  return std::jthread([pause, step = std::move(step)](const std::stop_token& stop) mutable {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (!stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) {
      pause = step();
    }
  });
}

}  // namespace farpoint::server
