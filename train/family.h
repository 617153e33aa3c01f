// The families of models, and the sizes that each gets by default.
#pragma once

#include <string>

#include "train/options.h"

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

// Whether the family can have the layers, the bound and the patches that are asked for.
absl::Status CheckFamily(const TrainOptions& options, const Family& family);

// Notes what training chose for one `part`, and its gain on the validation rows, unless that is
// NaN.
void RecordChoice(const char* part, const std::string& chosen, double gain, v1::Model& model);

// Gives a model that has its schema and scaling its family and options, with every default
// resolved.
absl::Status ResolveDefaults(const TrainOptions& options, v1::Model& model);

}  // namespace farpoint
