#include "server/monitoring/metrics.h"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "server/monitoring/drift_metrics.h"
#include "server/monitoring/metric_families.h"
#include "server/monitoring/quality_metrics.h"

namespace farpoint::server {
namespace {

using Code = absl::StatusCode;
using Bounds = std::vector<double>;
using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Labels;

constexpr std::array kMethodNames = {"Predict",       "PredictStream", "ModelInfer",
                                     "GetModel",      "ListModels",    "ModelReady",
                                     "ModelMetadata", "ServerMetadata"};
constexpr std::array kAnsweringMethods = {Method::kPredict, Method::kPredictStream,
                                          Method::kModelInfer};

// Up to this many values are observed one by one; more are tallied first and take one lock.
constexpr size_t kFewValues = 4;

class Histogram {
 public:
  Histogram(Family<prometheus::Histogram>& family, const Labels& labels, Bounds bounds)
      : bounds_(std::move(bounds)), series_(family.Add(labels, bounds_)) {}

  void Observe(double value) const { series_.Observe(value); }

  // Observes `value(i)` for each i below `count`, except NaN.
  template <typename Value>
  void ObserveEach(size_t count, const Value& value) const {
    if (count <= kFewValues) {
      for (size_t i = 0; i < count; ++i) {
        if (const double x = value(i); !std::isnan(x)) Observe(x);
      }
      return;
    }
    std::vector<double> tally(bounds_.size() + 1);
    double sum = 0;
    for (size_t i = 0; i < count; ++i) {
      const double x = value(i);
      if (std::isnan(x)) continue;
      // Counting beats a binary search here, whose branches cannot be predicted.
      size_t bucket = 0;
      for (const double bound : bounds_) bucket += x > bound;
      ++tally[bucket];
      sum += x;
    }
    series_.ObserveMultiple(tally, sum);
  }

 private:
  Bounds bounds_;
  prometheus::Histogram& series_;
};

// Quantiles of the calibration rows' entropies, then steps beyond the largest, where drift shows.
Bounds EntropyBounds(const v1::Calibration& calibration) {
  const auto& sorted = calibration.distributional_entropies();
  if (sorted.empty()) return {-64, -32, -16, -8, -4, -2, 0, 2, 4, 8, 16, 32, 64};
  const auto quantile = [&](double q) { return sorted[static_cast<int>(q * (sorted.size() - 1))]; };
  Bounds bounds;
  for (const double q : {0.0, 0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 1.0}) {
    bounds.push_back(quantile(q));
  }
  for (const double step : {0.25, 0.5, 1.0, 2.0}) {
    bounds.push_back(quantile(1) + step * (quantile(1) - quantile(0)));
  }
  // Multiples of 1/64 have short, exact labels.
  for (double& bound : bounds) bound = std::ceil(bound * 64) / 64 + 0.0;
  std::erase_if(bounds, [](double bound) { return !std::isfinite(bound); });
  bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
  return bounds;
}

}  // namespace

std::string Exposition(const std::vector<MetricSet>& sets) {
  std::map<std::string, prometheus::MetricFamily> by_name;
  for (const MetricSet& set : sets) {
    for (prometheus::MetricFamily& family : set->Collect()) {
      const auto [entry, added] = by_name.try_emplace(family.name, family);
      if (!added) std::ranges::move(family.metric, std::back_inserter(entry->second.metric));
    }
  }
  std::vector<prometheus::MetricFamily> families;
  families.reserve(by_name.size());
  for (auto& [name, family] : by_name) families.push_back(std::move(family));
  return prometheus::TextSerializer().Serialize(families);
}

MetricSet ServerGauge(const char* name, const char* help, bool value) {
  const auto registry = std::make_shared<prometheus::Registry>();
  prometheus::BuildGauge().Name(name).Help(help).Register(*registry).Add({}).Set(value);
  return registry;
}

MetricSet DefaultSinceNow(const std::string& model, const std::string& version) {
  Families families(model, version);
  families.Gauges("model_default_timestamp_seconds", "When it became the default. Others lack it.")
      .Add({})
      .SetToCurrentTime();
  return families.registry;
}

struct LoadMetrics::Series : Families {
  using Families::Families;

  Family<Counter>& loads = Counters("model_loads_total", "Attempts to load a model file.");
  Counter& successes = loads.Add({{"result", "success"}});
  Counter& failures = loads.Add({{"result", "failure"}});
  Gauge& failing =
      Gauges("model_load_failing", "1 while the file on disk is one that did not load.").Add({});
};

LoadMetrics::LoadMetrics(const std::string& model, const std::string& version)
    : series_(std::make_unique<Series>(model, version)) {}
LoadMetrics::~LoadMetrics() = default;

MetricSet LoadMetrics::set() const { return series_->registry; }

void LoadMetrics::Record(bool success) {
  (success ? series_->successes : series_->failures).Increment();
  series_->failing.Set(success ? 0 : 1);
}

struct RequestMetrics::Series : Families {
  using Families::Families;

  Counter& Requests(Method method, Code code) {
    if (method == Method::kFeedback)
      return feedback.Add({{"code", absl::StatusCodeToString(code)}});
    return requests.Add({{"method", kMethodNames[static_cast<int>(method)]},
                         {"code", absl::StatusCodeToString(code)}});
  }

  Family<Counter>& requests =
      Counters("requests_total", "Requests by gRPC status. Each message of a stream is one.");
  Family<Counter>& feedback =
      Counters("feedback_requests_total", "Requests of feedback, which are not traffic.");
  // The usual outcome of each of kAnsweringMethods, without a look-up.
  std::vector<Counter*> answered;
};

RequestMetrics::RequestMetrics(const std::string& model, const std::string& version)
    : series_(std::make_unique<Series>(model, version)) {
  // A series that begins at 1 hides its first event from rate(), so the likely ones begin at 0.
  const std::vector<Code> failures =
      model.empty() ? std::vector{Code::kNotFound, Code::kUnauthenticated}
                    : std::vector{Code::kInvalidArgument, Code::kResourceExhausted,
                                  Code::kDeadlineExceeded, Code::kCancelled};
  for (const Method method : kAnsweringMethods) {
    if (!model.empty()) series_->answered.push_back(&series_->Requests(method, Code::kOk));
    for (const Code code : failures) series_->Requests(method, code);
  }
}
RequestMetrics::~RequestMetrics() = default;

MetricSet RequestMetrics::set() const { return series_->registry; }

void RequestMetrics::Count(Method method, Code code) const {
  const auto index = static_cast<size_t>(method);
  const bool usual = code == Code::kOk && index < series_->answered.size();
  (usual ? *series_->answered[index] : series_->Requests(method, code)).Increment();
}

struct AnswerMetrics::Series : Families {
  Series(const std::string& model, const std::string& version, const Predictor& served)
      : Families(model, version), predictor(served), of_data(model, version) {}

  Counter& Blamed(int feature) {
    return blamed.Add({{"feature", predictor.schema().features(feature).name()}});
  }

  const Predictor& predictor;
  Families of_data;
  Counter& rows = Counters("rows_total", "Rows answered without an error.").Add({});
  Counter& row_errors = Counters("row_errors_total", "Rows that got an error.").Add({});
  Counter& ood_rows =
      Counters("ood_rows_total", "Rows flagged at the model's own false-alarm rate.").Add({});
  Family<Counter>& blamed = of_data.Counters(
      "ood_features_total", "Flagged rows by the feature most to blame, from a sample.");
  Counter& logged = Counters("logged_rows_total", "Rows written to the log of rows.").Add({});
  Counter& unlogged = Counters("unlogged_rows_total", "Rows that the log of rows lost.").Add({});
  Gauge& in_flight = Gauges("requests_in_flight", "Requests being answered.").Add({});
  Histogram duration{Histograms("request_duration_seconds", "Time taken to answer a request."),
                     {},
                     {25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                      0.1, 0.25, 0.5, 1, 2.5, 5, 10}};
  Histogram request_rows{Histograms("request_rows", "Rows in an answered request."),
                         {},
                         {1, 4, 16, 64, 256, 1024, 4096, 16384, 65536}};
  Histogram p_value{Histograms("ood_p_value", "Uniform while rows resemble the held-out ones."),
                    {},
                    {0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1}};
  Histogram entropy{
      of_data.Histograms("distributional_entropy", "Bucketed by the calibration rows."),
      {},
      EntropyBounds(predictor.model().calibration())};
  DriftMetrics drift{predictor.model(), of_data};
  QualityMetrics quality{predictor.schema(), of_data};
  // Each part of the variance, with its share of the total.
  std::vector<std::pair<std::vector<double> Predictions::*, Histogram>> variance_parts;
};

AnswerMetrics::AnswerMetrics(const std::string& model, const std::string& version,
                             const Predictor& predictor)
    : series_(std::make_unique<Series>(model, version, predictor)) {
  Series& series = *series_;
  const v1::ModelSummary& summary = predictor.summary();
  series.Gauges("model_info", "1 for each loaded version.")
      .Add({{"family", summary.family()}, {"checksum", summary.checksum()}})
      .Set(1);
  series.Gauges("model_loaded_timestamp_seconds", "When its file was loaded.")
      .Add({})
      .SetToCurrentTime();
  series.Gauges("false_alarm_rate", "The share of ordinary rows that the model flags.")
      .Add({})
      .Set(summary.false_alarm_rate());
  series.Gauges("calibration_rows", "Held-out rows behind the p-values.")
      .Add({})
      .Set(summary.calibration_rows());
  ExportPValueHistory(predictor.model(), series);

  auto& ratios = series.Histograms("variance_ratio", "A part's share of the predicted variance.");
  const auto add_part = [&](const char* name, std::vector<double> Predictions::*part) {
    series.variance_parts.emplace_back(
        part, Histogram(ratios, {{"part", name}}, {0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 1}));
  };
  const v1::Schema& schema = predictor.schema();
  if (!schema.targets().empty()) {
    add_part("parametric", &Predictions::variance_parametric);
    add_part("nonparametric", &Predictions::variance_nonparametric);
    add_part("propagated", &Predictions::variance_propagated);
  }
  if (schema.task() == v1::TASK_REGRESSION) add_part("noise", &Predictions::variance_noise);

  if (schema.features_size() <= kMaxFeaturesFromLoad) {
    for (int feature = 0; feature < schema.features_size(); ++feature) series.Blamed(feature);
  }
}
AnswerMetrics::~AnswerMetrics() = default;

MetricSet AnswerMetrics::set() const { return series_->registry; }
MetricSet AnswerMetrics::private_set() const { return series_->of_data.registry; }

AnswerMetrics::InFlight::InFlight(const AnswerMetrics& metrics) : metrics_(metrics) {
  metrics_.series_->in_flight.Increment();
}

AnswerMetrics::InFlight::~InFlight() {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  metrics_.series_->duration.Observe(elapsed.count());
  metrics_.series_->in_flight.Decrement();
}

void AnswerMetrics::Record(const Rows& inputs, const Predictions& predictions) const {
  const Series& series = *series_;
  const size_t rows = predictions.rows;
  const double own_rate = series.predictor.summary().false_alarm_rate();
  size_t errors = 0, flagged = 0;
  for (size_t row = 0; row < rows; ++row) {
    errors += !predictions.error[row].empty();
    flagged += FlaggedByModel(predictions, row, own_rate);
  }
  series.rows.Increment(rows - errors);
  if (errors > 0) series.row_errors.Increment(errors);
  if (flagged > 0) series.ood_rows.Increment(flagged);
  series.request_rows.Observe(rows);

  // The numbers of a row with an error are NaN, so it stays out of these.
  series.p_value.ObserveEach(rows, [&](size_t i) { return predictions.ood_p_value[i]; });
  series.entropy.ObserveEach(rows, [&](size_t i) { return predictions.distributional_entropy[i]; });
  const auto total = [&](size_t i) {
    if (!predictions.variance.empty()) return predictions.variance[i];
    return predictions.variance_parametric[i] + predictions.variance_nonparametric[i] +
           predictions.variance_propagated[i];
  };
  for (const auto& [member, histogram] : series.variance_parts) {
    const std::vector<double>& part = predictions.*member;
    histogram.ObserveEach(part.size(), [&](size_t i) { return part[i] / total(i); });
  }
  series.drift.Record(inputs, predictions);
  series.quality.Record(predictions);
}

void AnswerMetrics::Record(const v1::VersionScores& feedback) const {
  series_->quality.Record(feedback);
}

void AnswerMetrics::CountLogged(size_t rows, bool written) const {
  (written ? series_->logged : series_->unlogged).Increment(rows);
}

void AnswerMetrics::Blame(int feature, double rows) const {
  series_->Blamed(feature).Increment(rows);
}

}  // namespace farpoint::server
