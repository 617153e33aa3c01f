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

const std::vector<Var>& Tape::Once(const void* owner, absl::FunctionRef<std::vector<Var>()> make) {
  std::vector<Var>& results = made_once_[owner];
  if (results.empty()) results = make();
  return results;
}

void Tape::Borrow(const Tape& lender) {
  Fail(lender.status_);
  for (const auto& [owner, results] : lender.made_once_) {
    for (const Var result : results) {
      nodes_.push_back({this, result.value(), result.tracked()});
      made_once_[owner].emplace_back(&nodes_.back());
    }
  }
}

void Tape::Backpropagate(Var objective) {
  objective.AddGradient(Scalar(1));
  Reverse();
}

void Tape::Backpropagate(const std::deque<Tape>& borrowers) {
  for (const Tape& borrower : borrowers) {
    for (const auto& [owner, results] : made_once_) {
      for (size_t i = 0; i < results.size(); ++i)
        results[i].AddGradient(std::move(borrower.made_once_.at(owner)[i].FullGradient()));
    }
  }
  Reverse();
}

void Tape::Reverse() {
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (!node->backward || node->gradient.size() == 0) continue;
    node->backward(node->gradient, node->value);
    node->gradient = Matrix();  // Its memory is in cache for the next one.
    node->backward = nullptr;
  }
}

void Tape::AddGradient(const Parameter& parameter, double* sum) const {
  const auto used = parameters_.find(&parameter);
  if (used == parameters_.end() || used->second.gradient().size() == 0) return;
  const Matrix& gradient = used->second.gradient();
  auto total = Matrix::Map(sum, gradient.rows(), gradient.cols());
  parameter.positive ? total += gradient.cwiseProduct(used->second.value()) : total += gradient;
}

}  // namespace farpoint
