#include "model/likelihood/class_calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "model/gp/maximise.h"
#include "model/gp/tensors.h"

namespace farpoint {
namespace {

// log p and log q of entry i. A correction can take q below 0, and is not sure enough to rule a
// class out, so q has a floor.
std::array<double, 2> LogProbabilities(const Latents& f, size_t i) {
  constexpr double kLeast = 1e-30;
  constexpr double kMemoryFloor = 0.02;
  return {std::log(std::max(f.predictions[i], kLeast)),
          std::log(std::max(f.predictions[i] + f.corrections[i], 0.0) + kMemoryFloor)};
}

void Normalise(std::span<double> logits) {
  const double highest = std::ranges::max(logits);
  for (double& logit : logits) logit -= highest;
  simd::Kernels<double>::Exp(logits, 1, 1);
  const double sum = std::accumulate(logits.begin(), logits.end(), 0.0);
  for (double& odds : logits) odds /= sum;
}

}  // namespace

void CalibrateClasses(const v1::ClassCalibration& calibration, const Latents& f, size_t row,
                      std::span<double> probabilities) {
  for (int c = 0; c < f.outputs; ++c) {
    const auto [network, memory] = LogProbabilities(f, row * f.outputs + c);
    probabilities[c] = calibration.network_weight() * network +
                       calibration.memory_weight() * memory + calibration.biases(c);
  }
  Normalise(probabilities);
}

v1::ClassCalibration FitClassCalibration(const LabelledLatents& held_out, const v1::Model& model) {
  constexpr double kBiasDeviation = 0.1;
  // Exact GPs may be far better than the network, and a memory only corrects it.
  const bool exact = model.has_exact_gps(), with_memory = exact || model.has_memory();
  const double sum_deviation = exact ? 0.5 : 0.15, memory_deviation = exact ? 1 : 0.5;
  constexpr int kRounds = 2;
  const Latents& f = held_out.latents;
  const Index rows = held_out.y.rows(), classes = static_cast<Index>(f.outputs);
  Matrix network(rows, classes), memory(rows, classes), truth = Matrix::Zero(rows, classes);
  for (Index i = 0; i < network.size(); ++i) {
    const std::array<double, 2> logs = LogProbabilities(f, i);
    network.data()[i] = logs[0];
    memory.data()[i] = with_memory ? logs[1] : 0;
  }
  for (Index i = 0; i < rows; ++i) truth(i, static_cast<Index>(held_out.y(i, 0))) = 1;

  // The weights are held as their sum, an inverse temperature, and the memory's part of it.
  std::array<double, 2> weights = {1, 0};
  Matrix biases = Matrix::Zero(1, classes);
  const auto probabilities = [&](const std::array<double, 2>& trial) {
    Matrix p = ((trial[0] - trial[1]) * network + trial[1] * memory).rowwise() + biases.row(0);
    for (Index i = 0; i < rows; ++i) Normalise(RowOf(Into(p), i));
    return p;
  };
  for (int round = 0; round < kRounds; ++round) {
    weights = Maximise(weights, [&](const std::array<double, 2>& trial) {
      if (trial[1] < 0 || trial[1] > (with_memory ? trial[0] : 0)) return -HUGE_VAL;
      return (probabilities(trial).cwiseProduct(truth).rowwise().sum().array() + 1e-15)
                 .log()
                 .sum() -
             std::pow((trial[0] - 1) / sum_deviation, 2) / 2 -
             std::pow(trial[1] / memory_deviation, 2) / 2;
    });
    // A Newton step for each class by itself; halved, as raising one lowers the others.
    const Matrix p = probabilities(weights);
    const double precision = 1 / (kBiasDeviation * kBiasDeviation);
    biases.array() += ((truth - p).colwise().sum() - precision * biases).array() /
                      (2 * (p.array() * (1 - p.array())).colwise().sum() + precision);
  }

  v1::ClassCalibration calibration;
  calibration.set_network_weight(weights[0] - weights[1]);
  calibration.set_memory_weight(weights[1]);
  Store(biases, calibration.mutable_biases());
  return calibration;
}

void MatchShares(const std::vector<const LabelledLatents*>& parts,
                 v1::ClassCalibration& calibration) {
  Matrix probabilities(0, calibration.biases_size()),
      counts = Matrix::Zero(1, calibration.biases_size());
  for (const LabelledLatents* part : parts) {
    const Index first = probabilities.rows();
    probabilities.conservativeResize(first + part->y.rows(), Eigen::NoChange);
    for (Index i = 0; i < part->y.rows(); ++i) {
      CalibrateClasses(calibration, part->latents, i, RowOf(Into(probabilities), first + i));
      ++counts(0, static_cast<Index>(part->y(i, 0)));
    }
  }
  Store(ToMatrix(calibration.biases()) + FitLevelShift(probabilities, counts).biases,
        calibration.mutable_biases());
}

// Iterative scaling. A few rows added to both sides of its ratio keep a class that has none from
// being ruled out.
LevelShift FitLevelShift(const Matrix& probabilities, const Matrix& counts) {
  constexpr int kSteps = 50;
  constexpr double kPriorRows = 4;
  Eigen::VectorXd odds = Eigen::VectorXd::Ones(counts.cols());
  for (int step = 0; step < kSteps; ++step) {
    const Eigen::VectorXd expected =
        probabilities.transpose() * (probabilities * odds).cwiseInverse();
    odds = (counts.row(0).transpose().array() + kPriorRows) / (expected.array() + kPriorRows);
  }
  const Matrix biases = odds.transpose().array().log();
  return {biases, biases.cwiseProduct(counts).sum() - (probabilities * odds).array().log().sum()};
}

}  // namespace farpoint
