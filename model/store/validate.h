#pragma once

#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

inline constexpr int kMaxStages = 5;
inline constexpr int kMaxOutputs = 4096;
inline constexpr int kMaxWidth = 64;
inline constexpr int kMaxInducing = 2048;
inline constexpr int kMaxSamples = 128;
inline constexpr int kMaxImageSide = 64;
inline constexpr int kMaxMemoryRows = 1'000'000;
inline constexpr int kMaxNeighbours = 32;
inline constexpr int kMaxSupportPoints = 1 << 14;

// Checks every shape and number, and that loading and answering take bounded work and memory. The
// predictor relies on all of it.
absl::Status ValidateModel(const v1::Model& model);

}  // namespace farpoint
