#include "model/flag/scorer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/flag/faults.h"
#include "model/flag/knn.h"
#include "model/flag/limits.h"
#include "model/flag/mahalanobis_scorer.h"
#include "model/gp/piecewise.h"

namespace farpoint {

Layout::Layout(const v1::Schema& of, const v1::Scaling& by)
    : schema(of), scaling(by), encoder(of, by) {
  for (int j = 0; j < schema.features_size(); ++j) {
    if (encoder.encoding(j).has_number()) numbers.push_back(j);
  }
}

absl::StatusOr<std::unique_ptr<const Scorer>> MakeScorer(const v1::View& stored,
                                                         const StoredScorers& all,
                                                         const Layout& layout) {
  if (stored.has_faults())
    return MakeFaults(stored.faults(), all[stored.faults().support()].support());
  if (stored.has_relations()) return MakeMahalanobisScorer(stored.relations(), layout);
  if (stored.has_limits()) return MakeLimits(stored.limits(), layout);
  return MakeKnnScorer(stored.support(), layout);
}

double LogSumExp(simd::View<const double> evidence, size_t column) {
  double most = -std::numeric_limits<double>::infinity(), sum = 0;
  for (size_t v = 0; v < evidence.rows; ++v) {
    if (!(evidence(v, column) <= most)) most = evidence(v, column);
  }
  if (most == -std::numeric_limits<double>::infinity()) return 0;
  for (size_t v = 0; v < evidence.rows; ++v) sum += std::exp(evidence(v, column) - most);
  return most + std::log(sum);
}

void Warp(const v1::Views& views, simd::View<const double> inputs, simd::View<double> warped) {
  for (size_t i = 0; i < inputs.rows; ++i) {
    for (int j = 0; j < views.warps_size(); ++j) {
      const double image = Extrapolate(views.warps(j), inputs(i, j));
      warped(i, j) = std::fmin(std::fmax(image, -Encoder::kMaxInput), Encoder::kMaxInput);
    }
  }
}

}  // namespace farpoint
