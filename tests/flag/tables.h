// Made-up tables, and guards of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "farpoint/predictor.h"
#include "train/train.h"

namespace farpoint::testing {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}
  double Normal() { return std::normal_distribution<double>()(engine_); }
  double Uniform() { return std::uniform_real_distribution<double>()(engine_); }
  double Below(int end) { return static_cast<double>(engine_() % end); }

 private:
  std::mt19937_64 engine_;
};

// A table without a target, whose features are x0, x1 and so on.
inline Dataset Table(size_t rows, uint64_t seed,
                     const std::function<std::vector<double>(Dice&)>& row) {
  Dice dice(seed);
  Dataset data;
  for (size_t i = 0; i < rows; ++i) {
    const std::vector<double> values = row(dice);
    data.inputs.width = values.size();
    data.inputs.values.insert(data.inputs.values.end(), values.begin(), values.end());
  }
  for (size_t j = 0; j < data.inputs.width; ++j) {
    data.schema.add_features()->set_name(absl::StrCat("x", j));
  }
  return data;
}

inline void Categorise(Dataset& data, int feature, int categories) {
  for (int c = 0; c < categories; ++c) {
    data.schema.mutable_features(feature)->add_categories(absl::StrCat("c", c));
  }
}

inline std::shared_ptr<const Predictor> Guard(const Dataset& data,
                                              const TrainOptions& options = {}) {
  return Predictor::Create(Train({data, options}).value().model).value();
}

inline double Mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

inline double ShareAtMost(const std::vector<double>& values, double limit) {
  const auto count = std::ranges::count_if(values, [&](double x) { return x <= limit; });
  return static_cast<double>(count) / static_cast<double>(values.size());
}

// Three standard deviations of a share of `rows`, under a calibration on `held_out`.
inline double Band(double rate, double held_out, double rows) {
  return 3 * std::sqrt(rate * (1 - rate) * (1 / held_out + 1 / rows));
}

}  // namespace farpoint::testing
