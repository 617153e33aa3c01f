// A model's answers by plain float64 arithmetic on the trainer's forward pass.
#pragma once

#include "farpoint/rows.h"
#include "model/stages/network.h"

namespace farpoint::testing {

// N x outputs, in standardised units.
struct Reference {
  Reference(const v1::Model& model, const Matrix& x);

  Matrix mean, parametric, nonparametric, propagated, probabilities;
};

// The `ood_score` of a table's rows, whose inputs to the network are x.
std::vector<double> ReferenceScores(const v1::Model& model, const Rows& rows, const Matrix& x);

// The correlation of the ranks.
double Spearman(std::span<const double> a, std::span<const double> b);

}  // namespace farpoint::testing
