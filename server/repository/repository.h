// The loaded models, kept in step with the files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "farpoint/status.h"
#include "server/monitoring/metrics.h"
#include "server/repository/served_model.h"

namespace farpoint::server {

// What is served at one moment. It never changes; the repository builds the next one aside.
struct Catalog {
  struct Model {
    std::map<int64_t, ModelHandle> versions;
    int64_t default_version = 0;  // One of `versions`.
    // An earlier version took as many values as the default, under other names or in another order.
    bool reordered = false;
  };

  absl::StatusOr<ModelHandle> Find(const std::string& name, std::optional<int64_t> version) const;

  std::map<std::string, Model> models;
  std::vector<MetricSet> metrics, private_metrics;  // See AnswerMetrics::private_set.
};

class Repository {
 public:
  // Loads a model file, which must be sound, or all that loads in a model directory.
  static absl::StatusOr<std::unique_ptr<Repository>> Open(const std::string& path,
                                                          size_t max_model_bytes);
  ~Repository();

  // Thread-safe.
  std::shared_ptr<const Catalog> catalog() const;

  // Loads what has changed and unloads what has gone. A file that does not load leaves things as
  // they were, and is tried again when it changes. For one thread at a time.
  void Poll();

 private:
  class WatchedModel;
  Repository(std::string path, bool is_directory, size_t max_model_bytes);

  // Adds the files that did not load to `failures`; fails only if the directory cannot be read.
  absl::Status Update(std::vector<absl::Status>& failures);
  void Publish();

  const std::string path_;
  const bool is_directory_;
  const size_t max_model_bytes_;
  std::map<std::string, std::unique_ptr<WatchedModel>> watched_;
  absl::Status last_scan_;
  // Versions that were dropped while a request may have held them.
  std::vector<std::weak_ptr<const ServedModel>> retired_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Catalog> catalog_;  // Guarded by mutex_.
};

}  // namespace farpoint::server
