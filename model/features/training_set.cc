#include "model/features/training_set.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "model/features/target.h"
#include "model/gp/piecewise.h"

namespace farpoint {
namespace {

// The first steps of a Fisher-Yates shuffle, remembering only the places that it has changed.
Indices Draw(const Indices& rows, size_t count, Random& random) {
  Indices chosen(std::min(count, rows.size()));
  absl::flat_hash_map<size_t, size_t> moved(2 * chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    const size_t j = i + random.Below(rows.size() - i);
    const auto at_i = moved.find(i);
    const size_t displaced = at_i == moved.end() ? rows[i] : at_i->second;
    chosen[i] = std::exchange(moved.try_emplace(j, rows[j]).first->second, displaced);
  }
  return chosen;
}

}  // namespace

TrainingSet::TrainingSet(const Dataset& data, const Indices& rows, const v1::Scaling& scaling)
    : data_(data),
      rows_(rows),
      scaling_(scaling),
      encoder_(data.schema, scaling),
      exposure_(ExposureColumn(data.schema)) {
  for (const size_t row : rows) mean_weight_ += data.targets.weight(row) * Exposure(row);
  mean_weight_ /= static_cast<double>(rows.size());
}

Indices TrainingSet::Choose(size_t count, Random& random) const {
  Indices fair = Draw(rows_, count, random);
  if (favoured_.empty()) return fair;
  const Indices favoured = Draw(favoured_, fair.size() / 4, random);
  const absl::flat_hash_set<size_t> taken(favoured.begin(), favoured.end());
  Indices chosen(fair.size());
  std::erase_if(fair, [&](size_t row) { return taken.contains(row); });
  for (size_t i = 0, used = 0; i < chosen.size(); ++i) {
    chosen[i] = i % 4 == 3 && used < favoured.size() ? favoured[used++] : fair[i - used];
  }
  return chosen;
}

int TrainingSet::Fold(size_t row) const {
  return scaling_.folds() == 0 ? 0
                               : 1 + static_cast<int>(folds().Fold(row, rows_, scaling_.folds()));
}

Matrix TrainingSet::Inputs(std::span<const size_t> rows) const {
  Matrix inputs(rows.size(), encoder_.inputs());
  for (size_t i = 0; i < rows.size(); ++i) {
    encoder_.Encode(data_.inputs[rows[i]], RowOf(Into(inputs), i), Fold(rows[i]));
  }
  return inputs;
}

double TrainingSet::Level(size_t row, int target) const {
  return target < scaling_.levels_size()
             ? Interpolate(scaling_.levels(target), data_.metadata.times[row])
             : 0;
}

Matrix TrainingSet::Targets(std::span<const size_t> rows) const {
  Matrix targets(rows.size(), data_.targets.width);
  for (size_t i = 0; i < rows.size(); ++i) {
    std::ranges::copy(data_.targets[rows[i]], targets.row(i).begin());
  }
  for (int t = 0; t < scaling_.target_scale_size(); ++t) {
    const TargetScale scale(scaling_, t);
    for (size_t i = 0; i < rows.size(); ++i)
      targets(i, t) = scale.Standardise(targets(i, t) / Exposure(rows[i])) - Level(rows[i], t);
  }
  return targets;
}

Matrix TrainingSet::Weights(std::span<const size_t> rows) const {
  Matrix weights(rows.size(), 1);
  for (size_t i = 0; i < rows.size(); ++i)
    weights(i, 0) = data_.targets.weight(rows[i]) * Exposure(rows[i]) / mean_weight_;
  return weights;
}

}  // namespace farpoint
