// What the tests of model/ share.
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "model/stages/network.h"
#include "model/train/train.h"
#include "tests/support/models.h"

namespace farpoint::testing {

// The largest gap between the tape's gradient and central differences, relative to their size.
double GradientError(const std::vector<Parameter*>& parameters,
                     const std::function<Var(Tape&)>& objective);

inline double Gap(const Matrix& a, const Matrix& b) { return (a - b).cwiseAbs().maxCoeff(); }

// A kind of model, and data that suits it.
struct Case {
  std::string name;
  Dataset (*data)(size_t rows, uint64_t seed);
  TrainOptions options;

  v1::Model Trained(size_t rows, int inducing, int steps) const;
  friend void PrintTo(const Case& c, std::ostream* out) { *out << c.name; }
};

// Every family, depth, bound, mean function and likelihood, at least once.
std::vector<Case> Cases();

Dataset TwoTargetData(size_t rows, uint64_t seed);

// All rows of `data` as `model` standardises them.
struct Standardised {
  Standardised(const v1::Model& model, const Dataset& data);
  Matrix x, y;
};

// Calls `check` with each SIMD target that this machine has in force.
void ForEachTarget(const std::function<void()>& check);

}  // namespace farpoint::testing
