#pragma once

#include <chrono>
#include <cstddef>
#include <map>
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

  void Observe(const Query& query, const Predictions& predictions) override;

 private:
  struct SampledRow {
    std::vector<double> values;
    std::string members;  // For the file: its time, ID and cells, as JSON.
  };
  // A uniform sample of one model's flagged rows since the last round (Vitter's algorithm R).
  struct Reservoir {
    std::vector<SampledRow> rows;
    size_t seen = 0;
  };
  // These keep no version alive: a round's sleep grows with its work, so unloaded ones could pile
  // up.
  using Reservoirs = std::map<ModelHandle::weak_type, Reservoir, std::owner_less<>>;

  explicit FlaggedSample(std::optional<LineLog> file);
  // Returns how long to sleep.
  std::chrono::duration<double> ExplainWaiting();
  void Explain(const ServedModel& model, const Reservoir& reservoir);

  std::optional<LineLog> file_;

  std::mutex mutex_;
  Reservoirs waiting_;      // Guarded by mutex_.
  std::mt19937_64 random_;  // Guarded by mutex_.

  std::jthread thread_;
};

}  // namespace farpoint::server
