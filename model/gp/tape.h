// Each operation records its own analytic gradient on a tape, which then runs them in reverse. A
// stage thus states only its forward pass.
#pragma once

#include <deque>
#include <functional>
#include <initializer_list>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "farpoint/status.h"
#include "model/gp/matrix.h"

namespace farpoint {

// A trainable matrix with its constraint. An empty one is absent.
struct Parameter {
  static Parameter Free(Matrix value) { return {std::move(value), false}; }
  static Parameter Positive(const Matrix& value) { return {value.array().log(), true}; }

  Matrix Value() const { return positive ? Matrix(raw.array().exp()) : raw; }
  bool empty() const { return raw.size() == 0; }

  Matrix raw;  // What the optimiser moves: the logarithm, if `positive`.
  bool positive = false;
};

class Tape;

// A matrix on a tape. Cheap to copy, and valid as long as the tape.
class Var {
 public:
  // Takes the gradient at an operation's result, which it may spoil, and that result.
  using Backward = std::function<void(Matrix& gradient, const Matrix& value)>;

  struct Node {
    Tape* tape;
    Matrix value;
    bool tracked;  // Whether a gradient is wanted.
    Backward backward;
    Matrix gradient;  // Empty until something is added.
  };

  Var() = default;
  explicit Var(Node* node) : node_(node) {}

  const Matrix& value() const { return node_->value; }
  double scalar() const { return value()(0, 0); }
  Index rows() const { return value().rows(); }
  Index cols() const { return value().cols(); }
  Tape& tape() const { return *node_->tape; }
  bool tracked() const { return node_->tracked; }
  Matrix& gradient() const { return node_->gradient; }
  // The same, but zeros instead of empty.
  Matrix& FullGradient() const {
    if (gradient().size() == 0) gradient().setZero(rows(), cols());
    return gradient();
  }

  template <typename Expression>
  void AddGradient(Expression&& term) const {
    if (!tracked()) return;
    if (gradient().size() == 0) {
      gradient() = std::forward<Expression>(term);
    } else {
      gradient().array() += term.array();
    }
  }

 private:
  Node* node_ = nullptr;
};

class Tape {
 public:
  enum class Mode {
    kValues,     // No gradients.
    kGradients,  // All in float64.
    kTraining,   // Most products run in float32, far inside a minibatch's own noise.
  };

  explicit Tape(Mode mode) : mode_(mode) {}
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  Mode mode() const { return mode_; }

  Var Constant(Matrix value);
  // The parameter's constrained value. It must outlive the tape.
  Var operator()(const Parameter& parameter);
  // The result of an operation on `inputs`.
  Var RecordOp(Matrix value, std::span<const Var> inputs, Var::Backward backward);

  // What `make` records for `owner`, unless this tape has made or borrowed that already.
  const std::vector<Var>& Once(const void* owner, absl::FunctionRef<std::vector<Var>()> make);
  // Takes what `lender` has made once, so that several tapes can share that work.
  void Borrow(const Tape& lender);

  // The first failure sticks, so that a forward pass is checked once, at its end.
  void Fail(const absl::Status& status) { status_.Update(status); }
  const absl::Status& status() const { return status_; }

  // Differentiates a 1 x 1 result.
  void Backpropagate(Var objective);
  // Differentiates what it has lent, by the gradients that the borrowers have found for it.
  void Backpropagate(const std::deque<Tape>& borrowers);
  // Adds the gradient with respect to `parameter.raw`, if that played a part.
  void AddGradient(const Parameter& parameter, double* sum) const;

 private:
  void Reverse();

  Mode mode_;
  absl::Status status_;
  std::deque<Var::Node> nodes_;
  std::unordered_map<const Parameter*, Var> parameters_;
  std::map<const void*, std::vector<Var>> made_once_;
};

inline Var RecordOp(Matrix value, std::initializer_list<Var> inputs, Var::Backward backward) {
  return inputs.begin()->tape().RecordOp(std::move(value), inputs, std::move(backward));
}

}  // namespace farpoint
