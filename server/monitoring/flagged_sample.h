#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "farpoint/status.h"
#include "server/core/observer.h"
#include "server/monitoring/line_log.h"

namespace farpoint::server {

// Explains a bounded sample of the flagged rows, for the metrics and for the operator's file. It
// works on a thread of its own, in a fixed share of one core, so no request waits for it.
class FlaggedSample : public Observer {
 public:
  // With a `path`, the rows go there as JSON Lines, and older ones to a second file beside it. The
  // two stay within `max_bytes`.
  static absl::StatusOr<std::unique_ptr<FlaggedSample>> Start(const std::string& path,
                                                              size_t max_bytes);

  // Keeps a few of the flagged rows, if there is room.
  void Observe(const Query& query, const Predictions& predictions) override;

 private:
  struct Batch {
    ModelHandle model;
    Rows rows;
    std::chrono::system_clock::time_point time;
    size_t flagged;  // How many rows these stand for.
  };

  explicit FlaggedSample(std::optional<LineLog> file);
  // Returns how long to rest.
  std::chrono::duration<double> ExplainWaiting();
  void Explain(const Batch& batch);

  std::optional<LineLog> file_;

  std::mutex mutex_;
  std::vector<Batch> waiting_;  // Guarded by mutex_.
  size_t waiting_rows_ = 0;     // Guarded by mutex_.
  std::mt19937_64 random_;      // Guarded by mutex_.

  std::jthread thread_;
};

}  // namespace farpoint::server
