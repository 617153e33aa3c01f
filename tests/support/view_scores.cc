#include "tests/support/view_scores.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "model/features/encoder.h"
#include "model/gp/piecewise.h"
#include "model/gp/tensors.h"

namespace farpoint::testing {
namespace {

double SupportScore(const v1::Support& support, Matrix x) {
  if (support.has_image_basis()) {
    const Matrix components = ToMatrix(support.image_basis().components());
    const Matrix centred = x / x.norm() - ToMatrix(support.image_basis().centre());
    const Matrix leading = centred * components;
    x.resize(1, leading.cols() + 1);
    x << leading, (centred - leading * components.transpose()).norm();
  }
  const Matrix u = x * ToMatrix(support.metric()), points = ToMatrix(support.points());
  std::vector<std::pair<double, int>> distances(points.rows());
  for (int i = 0; i < points.rows(); ++i) distances[i] = {(points.row(i) - u).squaredNorm(), i};
  std::ranges::sort(distances);
  double sum = 0;
  for (int k = 0; k < support.neighbours(); ++k) {
    sum += std::log(distances[k].first + support.floor()) - support.offsets(distances[k].second);
  }
  return sum / support.neighbours();
}

// The numbers that are there follow the Gaussian's marginal.
double RelationsScore(const v1::Relations& relations, const Matrix& numbers,
                      const std::vector<int>& present) {
  const Matrix w = ToMatrix(relations.whitening()), full = w * w.transpose();
  const Matrix precision = Matrix(Matrix(full.inverse())(present, present)).inverse();
  const Matrix x = (numbers - ToMatrix(relations.centre()))(Eigen::all, present);
  const Matrix u = x * precision;
  double most = 0;
  for (Index k = 0; k < u.cols(); ++k) {
    most = std::max(most, u(0, k) * u(0, k) / full(present[k], present[k]));
  }
  return std::log(relations.one_column() ? most : u.cwiseProduct(x).sum());
}

double LimitsScore(const v1::Limits& limits, const std::vector<double>& values,
                   const std::vector<int>& present) {
  const auto sign = [](double x) { return (x > 0) - (x < 0); };
  double score = -std::numeric_limits<double>::infinity();
  for (const int k : present) {
    const v1::Bounds& bounds = limits.numbers(k);
    const double x = values[k];
    const double excess = std::max((bounds.least() - x) / bounds.low_unit(),
                                   (x - bounds.most()) / bounds.high_unit());
    const bool broken = sign(x) < sign(bounds.least()) || sign(x) > sign(bounds.most()) ||
                        (bounds.whole() && x != std::round(x));
    if (limits.strict() && broken) score = 0;
    if (!limits.strict() && excess > 0) score = std::max(score, std::log(1 + excess));
  }
  return score;
}

}  // namespace

std::vector<double> ViewScores(const v1::Model& model, const Rows& rows) {
  const v1::Views& views = model.ood_score().views();
  const Encoder encoder(model.schema(), views.scaling());
  std::vector<double> scores(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    Matrix plain(1, encoder.inputs());
    encoder.Encode(rows[i], Values(plain));
    Matrix warped = plain;
    for (int d = 0; d < views.warps_size(); ++d) {
      warped(0, d) = Extrapolate(views.warps(d), plain(0, d));
    }
    std::vector<int> inputs, present;
    std::vector<double> values;
    for (size_t j = 0; j < rows.width; ++j) {
      if (!encoder.encoding(j).has_number()) continue;
      if (!std::isnan(rows[i][j])) present.push_back(static_cast<int>(inputs.size()));
      inputs.push_back(static_cast<int>(encoder.first_input(j)));
      values.push_back(rows[i][j]);
    }
    long double sum = 0;
    for (const v1::View& view : views.views()) {
      const Matrix& x = view.warped() ? warped : plain;
      const double score = view.has_support() ? SupportScore(view.support(), x)
                           : view.has_limits()
                               ? LimitsScore(view.limits(), values, present)
                               : RelationsScore(view.relations(), x(Eigen::all, inputs), present);
      sum += std::exp(static_cast<long double>(view.slope() * score + view.intercept()));
    }
    scores[i] = static_cast<double>(std::log(sum));
  }
  return scores;
}

v1::Model WithExactSearch(v1::Model model) {
  for (v1::View& view : *model.mutable_ood_score()->mutable_views()->mutable_views()) {
    if (view.has_support()) view.mutable_support()->clear_search_slack();
  }
  return model;
}

}  // namespace farpoint::testing
