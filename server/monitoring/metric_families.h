#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <memory>
#include <string>

namespace farpoint::server {

// A registry, and the making of its families, which carry `model` and `version`.
struct Families {
  Families(const std::string& model, const std::string& version)
      : labels{{"model", model}, {"version", version}} {}

  template <typename Builder>
  auto& Add(Builder builder, const std::string& name, const char* help) {
    return builder.Name("farpoint_" + name).Help(help).Labels(labels).Register(*registry);
  }
  prometheus::Family<prometheus::Counter>& Counters(const std::string& name, const char* help) {
    return Add(prometheus::BuildCounter(), name, help);
  }
  prometheus::Family<prometheus::Gauge>& Gauges(const std::string& name, const char* help) {
    return Add(prometheus::BuildGauge(), name, help);
  }
  prometheus::Family<prometheus::Histogram>& Histograms(const std::string& name, const char* help) {
    return Add(prometheus::BuildHistogram(), name, help);
  }

  prometheus::Labels labels;
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
};

}  // namespace farpoint::server
