#include "train/prepare/distribution.h"

#include <algorithm>
#include <cmath>

#include "base/option_name.h"
#include "data/table/text.h"
#include "model/features/fit.h"
#include "model/features/target_encoding.h"
#include "model/store/shapes.h"
#include "train/prepare/transform.h"

namespace farpoint {
namespace {

// Whether an additive model leaves most of the target's variance. If not, its zeros are no matter
// of chance, as a solar panel's at night are not, and a Gaussian that stops at 0 fits them better.
absl::StatusOr<bool> IsMostlyNoise(const Dataset& all, Indices rows) {
  constexpr size_t kRows = 5000;
  constexpr double kLeastLeft = 0.4;
  Random(0).Shuffle(rows);
  rows.resize(std::min(rows.size(), kRows));
  const Dataset data = Subset(all, rows);
  rows = AllRows(rows.size());
  FARPOINT_ASSIGN_OR_RETURN(v1::Scaling scaling, FitScaling(data, rows, {.most_indicators = 1}));
  FARPOINT_RETURN_IF_ERROR(FitTargetEncodings(data, rows, scaling));
  return LinearResiduals(TrainingSet(data, rows, scaling), rows).squaredNorm() >
         kLeastLeft * static_cast<double>(rows.size());
}

}  // namespace

absl::StatusOr<v1::TargetDistribution> ChooseDistribution(const TrainJob& job,
                                                          const Indices& rows) {
  constexpr size_t kLeastRows = 50;
  constexpr double kLeastZeros = 0.1, kMostMeanCount = 20;
  const v1::Schema& schema = job.data.schema;
  if (NumericTargets(schema) != 1) return v1::TARGET_DISTRIBUTION_UNSPECIFIED;
  const bool exposed = std::ranges::any_of(schema.features(), &v1::Feature::exposure);
  std::vector<double> sorted;
  for (const size_t row : rows) sorted.push_back(job.data.targets[row][0]);
  std::ranges::sort(sorted);
  const auto y = Eigen::ArrayXd::Map(sorted.data(), std::ssize(sorted));
  const auto positive = std::ranges::upper_bound(sorted, 0.0);
  const bool often_zero = static_cast<double>(positive - sorted.begin()) >= kLeastZeros * y.size();
  // Whole dollars are no counts: those go down to 0 without a gap.
  const bool whole =
      (y == y.round()).all() && positive != sorted.end() && (!often_zero || *positive == 1);
  if (exposed) {
    if (const double least = std::ranges::min(job.data.targets.values); least < 0) {
      return Invalid(OptionName("exposure"), " needs a target that is never negative, and ",
                     Quote(schema.targets(0)), " holds ", least);
    }
    return whole ? v1::TARGET_DISTRIBUTION_COUNTS : v1::TARGET_DISTRIBUTION_AMOUNTS;
  }

  // A series has a level and a forecast, which go with the Gaussian.
  const bool free = !job.options.plain && !schema.in_time_order() &&
                    job.options.bound != v1::BOUND_COLLAPSED &&
                    job.options.transform.value_or(v1::TRANSFORM_AUTO) == v1::TRANSFORM_AUTO;
  if (!free || rows.size() < kLeastRows || sorted.front() != 0 || positive == sorted.end() ||
      Ceiling(sorted))
    return v1::TARGET_DISTRIBUTION_UNSPECIFIED;
  // Ratings and grades vary less than a Poisson does.
  const bool counts =
      whole && y.mean() <= kMostMeanCount && (y - y.mean()).square().mean() > 0.8 * y.mean();
  if (!counts && (!often_zero || (whole && y.mean() <= kMostMeanCount)))
    return v1::TARGET_DISTRIBUTION_UNSPECIFIED;
  FARPOINT_ASSIGN_OR_RETURN(const bool noisy, IsMostlyNoise(job.data, rows));
  if (!noisy) return v1::TARGET_DISTRIBUTION_UNSPECIFIED;
  return counts ? v1::TARGET_DISTRIBUTION_COUNTS : v1::TARGET_DISTRIBUTION_AMOUNTS;
}

}  // namespace farpoint
