#include "model/gp/tape.h"

#include <algorithm>

namespace farpoint {

Var Tape::Constant(Matrix value) { return RecordOp(std::move(value), {}, nullptr); }

Var Tape::operator()(const Parameter& parameter) {
  const auto [entry, is_new] = parameters_.try_emplace(&parameter);
  if (is_new) {
    nodes_.push_back({this, parameter.Value(), mode_ != Mode::kValues});
    entry->second = Var(&nodes_.back());
  }
  return entry->second;
}

Var Tape::RecordOp(Matrix value, std::span<const Var> inputs, Var::Backward backward) {
  const bool tracked = std::any_of(inputs.begin(), inputs.end(), std::mem_fn(&Var::tracked));
  nodes_.push_back({this, std::move(value), tracked, tracked ? std::move(backward) : nullptr});
  return Var(&nodes_.back());
}

void Tape::Backpropagate(Var objective, double weight) {
  objective.AddGradient(Scalar(weight));
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (!node->backward || node->gradient.size() == 0) continue;
    node->backward(node->gradient, node->value);
    node->gradient = Matrix();  // Its memory is in cache for the next one.
    node->backward = nullptr;
  }
}

Matrix Tape::TakeGradient(const Parameter& parameter) {
  const Var var = (*this)(parameter);
  Matrix gradient = std::move(var.FullGradient());
  if (parameter.positive) gradient.array() *= var.value().array();
  return gradient;
}

}  // namespace farpoint
