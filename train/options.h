#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

// A family is a preset list of stages.
struct Family {
  enum class Kind { kDense, kMahalanobis, kConvolutional };

  const char* name;
  Kind kind;
  bool hybrid;
  int least_layers, most_layers, default_layers;
};

absl::StatusOr<Family> FindFamily(const std::string& name);
std::vector<std::string> FamilyNames();

// By default a memory holds no more rows than this, which bounds the file and the time of an
// answer.
inline constexpr int kDefaultMemoryRows = 50'000;

// What is not set follows from the data.
struct TrainOptions {
  std::optional<std::string> family;  // ddgp, or distdcgp for images.
  std::optional<int> layers, width, inducing, samples, patch, stride;
  std::string mean_function = "pca";  // Or "zero".
  std::optional<std::string> bound;   // "collapsed" or "minibatch".

  std::optional<int64_t> steps;  // If set, there is no early stopping.
  std::optional<int> batch, restarts;
  double learning_rate = 0.01;
  uint64_t seed = 0;
  int threads = 1;

  std::optional<double> holdout;
  std::string split = "random";  // Or "last".
  std::optional<double> false_alarm_rate;
  std::string ood_score = "combined";  // Or "entropy" or "support".

  bool plain = false;                    // The papers' model, without our additions.
  bool keep_wild = false;                // Wild training rows stay in.
  std::optional<std::string> transform;  // "auto", "none" or "log".
  std::optional<int> memory;             // The most rows that correct the prediction locally.

  // What can be checked without the data.
  absl::Status Validate() const;
};

// Notes what training chose for one `part`, and its gain on the validation rows, unless that is
// NaN.
void RecordChoice(const char* part, const std::string& chosen, double gain, v1::Model& model);

// Gives a model that has its schema and scaling its family and options, with every default
// resolved.
absl::Status ResolveDefaults(const TrainOptions& options, v1::Model& model);

}  // namespace farpoint
