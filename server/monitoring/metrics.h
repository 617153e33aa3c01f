// The Prometheus series. Each set owns its series, so they last exactly as long as what they
// describe, and a request can never hold one that was freed.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "farpoint/predictor.h"
#include "farpoint/v1/prediction.pb.h"

namespace prometheus {
class Registry;
}  // namespace prometheus

namespace farpoint::server {

// The methods that answer rows come first.
enum class Method {
  kPredict,
  kPredictStream,
  kModelInfer,
  kGetModel,
  kListModels,
  kModelReady,
  kModelMetadata,
  kServerMetadata,
  kFeedback,
};

using MetricSet = std::shared_ptr<const prometheus::Registry>;

// All of `sets`, in Prometheus' text format.
std::string Exposition(const std::vector<MetricSet>& sets);

// A series of the whole server, which is 0 or 1.
MetricSet ServerGauge(const char* name, const char* help, bool value);

// Says that a version has been its model's default since now.
MetricSet DefaultSinceNow(const std::string& model, const std::string& version);

// The attempts to load one version, which need never have succeeded.
class LoadMetrics {
 public:
  LoadMetrics(const std::string& model, const std::string& version);
  ~LoadMetrics();

  MetricSet set() const;
  void Record(bool success);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

// The requests to one version or, with empty labels, to no known model. Thread-safe.
class RequestMetrics {
 public:
  RequestMetrics(const std::string& model, const std::string& version);
  ~RequestMetrics();

  MetricSet set() const;
  void Count(Method method, absl::StatusCode code) const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

// What one version is, and what it has answered. Thread-safe.
class AnswerMetrics {
 public:
  // Counts a request as in flight for its own lifetime, and times it.
  class InFlight {
   public:
    explicit InFlight(const AnswerMetrics& metrics);
    ~InFlight();

   private:
    const AnswerMetrics& metrics_;
    const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  };

  // `predictor` must outlive this.
  AnswerMetrics(const std::string& model, const std::string& version, const Predictor& predictor);
  ~AnswerMetrics();

  MetricSet set() const;
  // The series that hold names or values of the training data.
  MetricSet private_set() const;
  void Record(const Rows& rows, const Predictions& predictions) const;
  void Record(const v1::VersionScores& feedback) const;
  // Rows that were written to the log of rows, or that could not be.
  void CountLogged(size_t rows, bool written) const;
  // For a sampled row that stands for so many flagged `rows`.
  void Blame(int feature, double rows) const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

// Whether a row is flagged at the model's own rate, whatever rate was asked for. A row with an
// error has no p-value, so it is not.
inline bool FlaggedByModel(const Predictions& predictions, size_t row, double own_rate) {
  return predictions.ood_p_value[row] <= own_rate;
}

}  // namespace farpoint::server
