#include "evaluate/jackknife.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/container/flat_hash_map.h"
#include "model/gp/normal.h"

namespace farpoint {
namespace {

// Student's t, by Fisher's expansion about the normal quantile (Abramowitz and Stegun, 26.7.5).
double StudentQuantile(double share, double freedom) {
  const double z = NormalQuantile(share), s = z * z;
  const double first = (s + 1) / 4, second = ((5 * s + 16) * s + 3) / 96,
               third = (((3 * s + 19) * s + 17) * s - 15) / 384;
  return z * (1 + (first + (second + third / freedom) / freedom) / freedom);
}

}  // namespace

Json Difference::ToJson() const {
  return {{"older", older},
          {"newer", newer},
          {"difference", value()},
          {"lower", value() - error},
          {"upper", value() + error}};
}

Jackknife::Jackknife(const Folds& folds, Indices rows) : rows_(std::move(rows)) {
  absl::flat_hash_map<size_t, size_t> places;  // Of the blocks, as they first appear.
  fold_.reserve(rows_.size());
  for (const size_t row : rows_) {
    const size_t block = folds.Block(row, rows_, kMostFolds);
    fold_.push_back(places.try_emplace(block, places.size()).first->second % kMostFolds);
  }
  count_ = std::min(places.size(), kMostFolds);
}

std::vector<std::pair<std::string, Difference>> Jackknife::Estimate(const Statistic& statistic,
                                                                    double tail) const {
  std::vector<std::pair<std::string, Difference>> found;
  for (Pair& pair : statistic(rows_))
    found.emplace_back(std::move(pair.name), Difference{pair.older, pair.newer});
  if (count_ < kLeastFolds) return found;

  std::vector<double> sums(found.size()), squares(found.size());
  for (size_t fold = 0; fold < count_; ++fold) {
    Indices others;
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (fold_[i] != fold) others.push_back(rows_[i]);
    }
    const std::vector<Pair> pairs = statistic(others);
    for (size_t k = 0; k < found.size(); ++k) {
      const double shift = pairs[k].newer - pairs[k].older - found[k].second.value();
      sums[k] += shift;
      squares[k] += shift * shift;
    }
  }
  const auto n = static_cast<double>(count_);
  const double deviations = StudentQuantile(1 - tail, n - 1);
  for (size_t k = 0; k < found.size(); ++k) {
    found[k].second.error =
        deviations * std::sqrt(std::abs(squares[k] - sums[k] * sums[k] / n) * (n - 1) / n);
  }
  return found;
}

}  // namespace farpoint
