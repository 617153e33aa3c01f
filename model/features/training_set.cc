#include "model/features/training_set.h"

#include "absl/container/flat_hash_map.h"

namespace farpoint {

// The first steps of a Fisher-Yates shuffle, remembering only the places that it has changed.
Indices TrainingSet::Choose(size_t count, Random& random) const {
  Indices chosen(std::min(count, rows_.size()));
  absl::flat_hash_map<size_t, size_t> moved(2 * chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    const size_t j = i + random.Below(rows_.size() - i);
    const auto at_i = moved.find(i);
    const size_t displaced = at_i == moved.end() ? rows_[i] : at_i->second;
    chosen[i] = std::exchange(moved.try_emplace(j, rows_[j]).first->second, displaced);
  }
  return chosen;
}

Matrix TrainingSet::Inputs(std::span<const size_t> rows) const {
  Matrix inputs(rows.size(), encoder_.inputs());
  for (size_t i = 0; i < rows.size(); ++i) {
    encoder_.Encode(data_.inputs[rows[i]], RowOf(Into(inputs), i));
  }
  return inputs;
}

Matrix TrainingSet::Targets(std::span<const size_t> rows) const {
  Matrix targets(rows.size(), data_.targets.width);
  for (size_t i = 0; i < rows.size(); ++i) {
    std::ranges::copy(data_.targets[rows[i]], &targets(i, 0));
    for (int t = 0; t < scaling_.target_scale_size(); ++t) {
      targets(i, t) = (targets(i, t) - scaling_.target_centre(t)) / scaling_.target_scale(t);
    }
  }
  return targets;
}

}  // namespace farpoint
