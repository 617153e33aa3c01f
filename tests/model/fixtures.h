// What the tests of model/ share.
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "model/stages/network.h"
#include "tests/support/models.h"
#include "train/train.h"

namespace farpoint::testing {

Matrix Gradient(const Tape& tape, const Parameter& parameter);

// The largest gap between the tape's gradient and central differences, relative to their size.
double GradientError(const std::vector<Parameter*>& parameters,
                     const std::function<Var(Tape&)>& objective);

inline double Gap(const Matrix& a, const Matrix& b) { return (a - b).cwiseAbs().maxCoeff(); }

// A kind of model, and data that suits it.
struct Case {
  std::string name;
  Dataset (*data)(size_t rows, uint64_t seed);
  TrainOptions options;

  // The papers' model alone, unless `plain` is false.
  v1::Model Trained(size_t rows, int inducing, int steps, bool plain = true) const;
  friend void PrintTo(const Case& c, std::ostream* out) { *out << c.name; }
};

// Every family, depth, bound, mean function and likelihood, at least once.
std::vector<Case> Cases();

// A regression table of numbers x1, x2 and so on, and y. `draw` gives each row, with its y last.
Dataset Table(size_t rows, uint64_t seed, const std::function<std::vector<double>(Random&)>& draw);
inline double Normal(Random& random) { return random.Normal(1, 1)(0, 0); }

// Makes a column of whole numbers from 0 a category column.
void MakeCategories(Dataset& data, int feature, int count);

// A small network with all of our additions, and its answers.
v1::Model QuickModel(const Dataset& data, TrainOptions options = {});
Predictions Ask(const v1::Model& model, const Dataset& data, const PredictOptions& options = {});
Scores ScoreOn(const v1::Model& model, const Dataset& data);

Dataset TwoTargetData(size_t rows, uint64_t seed);

// All rows of `data` as `model` standardises them.
struct Standardised {
  Standardised(const v1::Model& model, const Dataset& data);
  Matrix x, y;
};

// Each row's answer, to the bit.
std::vector<std::string> Bits(const v1::Schema& schema, const Predictions& predictions);

// Calls `check` with each SIMD target that this machine has in force.
void ForEachTarget(const std::function<void()>& check);

}  // namespace farpoint::testing
