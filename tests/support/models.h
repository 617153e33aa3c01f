// Small trained models and their data, for tests of everything downstream of training.
#pragma once

#include <cstdint>
#include <string>

#include "farpoint/rows.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint::testing {

// Features x1, x2, x3 (correlated numbers; only x3 may be missing) and target y.
Dataset RegressionData(size_t rows, uint64_t seed = 0);

// Features x1, x2 and colour (red, green, blue), and target label (low, middle, high).
Dataset ClassificationData(size_t rows, uint64_t seed = 0);

// Noisy grey 10 x 10 images of one line, labelled across or down.
Dataset ShapeImages(size_t rows, uint64_t seed = 0);

// A briefly trained, calibrated model.
v1::Model TinyModel(const Dataset& data, const std::string& family = "ddgp", uint64_t seed = 0);

}  // namespace farpoint::testing
