#include "model/stages/fast_network.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/gp/tensors.h"

namespace farpoint {

absl::StatusOr<FastNetwork> FastNetwork::Create(const v1::Model& model) {
  FastNetwork network;
  network.samples_ = model.samples();
  // As many as keep all of their paths in the cache.
  network.tile_rows_ = model.stages(0).has_convolutional() ? 1 : model.samples() <= 4 ? 48 : 24;
  // To fit a nearly noiseless target, the last layer magnifies the hidden ones' rounding errors.
  const bool low_noise =
      std::ranges::any_of(model.noise_variance(), [](double v) { return v < 0.01; });
  for (const v1::Stage& stage : model.stages()) {
    FARPOINT_ASSIGN_OR_RETURN(
        network.stages_.emplace_back(),
        FastStage::Create(stage, {network.samples_, low_noise && stage.has_noise()}));
    network.noise_.emplace_back(stage.noise().values().begin(), stage.noise().values().end());
  }
  network.linear_mean_ = ToMatrix(model.linear_mean()).transpose();
  return network;
}

std::span<const FastMoments> FastNetwork::Forward(simd::View<const double> inputs,
                                                  Scratch& scratch) const {
  const Floats input = scratch.input.Shape(inputs.rows, inputs.columns);
  std::ranges::copy(Values(inputs), input.data);
  FastSignal signal{1, input};
  for (size_t i = 0; i < stages_.size(); ++i) {
    if (i > 0) signal = Sample(scratch.moments[i - 1], noise_[i - 1], scratch.stages[i - 1]);
    scratch.moments[i] = stages_[i]->Forward(input, signal, scratch.stages[i]);
  }
  AddLinearMean(inputs, scratch.moments[stages_.size() - 1].mean);
  return {scratch.moments.data(), stages_.size()};
}

void FastNetwork::AddLinearMean(simd::View<const double> inputs, Floats mean) const {
  for (Index p = 0; p < linear_mean_.rows(); ++p) {
    const double* weights = &linear_mean_(p, 0);
    for (size_t row = 0; row < inputs.rows; ++row) {
      const auto sum = static_cast<float>(std::inner_product(
          weights, weights + inputs.columns, inputs.Row(row), weights[inputs.columns]));
      for (size_t i = row; i < mean.rows; i += inputs.rows) mean(i, p) += sum;  // On every path.
    }
  }
}

// The first stage is common to all paths, which part here.
FastSignal FastNetwork::Sample(const FastMoments& moments, const std::vector<float>& noise,
                               StageScratch& scratch) const {
  const size_t rows = moments.mean.rows / moments.paths, width = moments.mean.columns;
  const Floats sample = scratch.sample.Shape(samples_ * rows, width);
  const Floats mean = scratch.sample_mean.Shape(samples_ * rows, width);
  const Floats deviation = scratch.deviation.Shape(samples_ * rows, width);
  for (size_t i = 0; i < moments.mean.rows; ++i) {
    for (size_t j = 0; j < width; ++j) {
      mean.Row(i)[j] = moments.mean(i, j);
      deviation.Row(i)[j] = std::sqrt(moments.nonparametric(i, j) + moments.parametric(i, j));
    }
  }
  const size_t block = rows * width, period = noise.size() / samples_;
  for (size_t s = 0; s < samples_; ++s) {
    if (s >= moments.paths) {
      std::copy_n(mean.data, block, mean.data + s * block);
      std::copy_n(deviation.data, block, deviation.data + s * block);
    }
    for (size_t first = s * block; first < (s + 1) * block; first += period) {
      for (size_t j = 0; j < period; ++j) {
        const size_t at = first + j;
        sample.data[at] = mean.data[at] + deviation.data[at] * noise[s * period + j];
      }
    }
  }
  return {samples_, sample, mean, deviation};
}

PathAverage AverageOverPaths(const FastMoments& moments, size_t row, size_t output) {
  const size_t rows = moments.mean.rows / moments.paths;
  const double share = 1.0 / moments.paths;
  PathAverage average;
  for (size_t i = row; i < moments.mean.rows; i += rows) {
    average.mean += share * moments.mean(i, output);
    average.nonparametric += share * moments.nonparametric(i, output);
    average.parametric += share * moments.parametric(i, output);
  }
  for (size_t i = row; i < moments.mean.rows; i += rows) {
    const double gap = moments.mean(i, output) - average.mean;
    average.propagated += share * gap * gap;
  }
  return average;
}

}  // namespace farpoint
