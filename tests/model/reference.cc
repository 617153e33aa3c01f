#include "tests/model/reference.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "tests/support/view_scores.h"

namespace farpoint::testing {
namespace {

std::vector<size_t> Order(std::span<const double> values, size_t count) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + count, {},
                            [&](size_t i) { return std::pair(values[i], i); });
  order.resize(count);
  return order;
}

}  // namespace

Reference::Reference(const v1::Model& model, const Matrix& x) {
  const Network network(model);
  const Index outputs = network.last_layer().q_mu.raw.cols();
  const double share = 1.0 / model.samples();
  mean = parametric = nonparametric = propagated = probabilities = Matrix::Zero(x.rows(), outputs);
  for (int path = 0; path < model.samples(); ++path) {
    Tape tape(Tape::Mode::kValues);
    const Moments last = network.Forward(tape.Constant(x), Draws(path));
    const Matrix h = last.nonparametric.value().replicate(1, outputs);
    const Matrix g = last.parametric.value().replicate(1, outputs / last.parametric.cols());
    const Matrix odds =
        (last.mean.value().array() / (1 + std::numbers::pi / 8 * (h + g).array()).sqrt()).exp();
    mean += share * last.mean.value();
    propagated += share * last.mean.value().cwiseAbs2();
    nonparametric += share * h;
    parametric += share * g;
    probabilities += share * odds.rowwise().sum().cwiseInverse().asDiagonal() * odds;
  }
  propagated -= mean.cwiseAbs2();
}

std::vector<double> ReferenceScores(const v1::Model& model, const Rows& rows, const Matrix& x) {
  const v1::OodScore& score = model.ood_score();
  const Reference reference(model, x);
  std::vector<double> scores = ViewScores(model, rows);
  for (Index i = 0; i < x.rows(); ++i) {
    scores[i] +=
        score.entropy_weight() * std::log(reference.nonparametric(i, 0) + score.entropy_floor());
  }
  return scores;
}

double Spearman(std::span<const double> a, std::span<const double> b) {
  const std::vector<size_t> by_a = Order(a, a.size()), by_b = Order(b, b.size());
  Eigen::VectorXd gaps = Eigen::VectorXd::Zero(a.size());
  for (size_t rank = 0; rank < a.size(); ++rank) {
    gaps[by_a[rank]] += rank;
    gaps[by_b[rank]] -= rank;
  }
  return 1 - 6 * gaps.squaredNorm() / (std::pow(a.size(), 3) - a.size());
}

}  // namespace farpoint::testing
