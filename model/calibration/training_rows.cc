#include "model/calibration/training_rows.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "base/mix.h"
#include "model/calibration/calibrate.h"
#include "model/gp/tensors.h"

namespace farpoint {
namespace {

uint64_t HashValues(std::span<const double> values, uint64_t hash = 0) {
  for (const double value : values) {
    hash = Mix(hash + (std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value + 0.0)));  // -0 is 0.
  }
  return hash;
}

}  // namespace

std::string TrainingOverlap::Describe() const {
  const char* all = "these look like the training rows";
  return share > 0.75 ? all : absl::StrFormat("about %.0f%% of %s", 100 * share, all);
}

TrainingOverlap FindTrainingRows(const v1::Model& model, const Rows& inputs, const Rows& targets) {
  if (DataHash({model.schema(), inputs, targets}) == model.training().data_hash()) {
    return {AllRows(inputs.size()), 1};
  }
  const v1::KeptRows& kept = model.kept_rows();
  const bool labelled =
      targets.size() > 0 && targets.width == kept.targets().columns() &&
      std::ranges::none_of(targets.values, [](double y) { return std::isnan(y); });
  absl::flat_hash_map<uint64_t, int> copies;
  double trained = 0;
  for (int i = 0; i < kept.roles_size(); ++i) {
    if (kept.roles(i) != v1::ROW_ROLE_UNSPECIFIED && kept.roles(i) != v1::ROW_ROLE_NOVEL) continue;
    const uint64_t hash = HashValues(RowOf(ViewOf(kept.inputs()), i));
    ++copies[labelled ? HashValues(RowOf(ViewOf(kept.targets()), i), hash) : hash];
    ++trained;
  }
  TrainingOverlap overlap;
  for (size_t i = 0; i < inputs.size() && trained > 0; ++i) {
    const uint64_t hash = HashValues(inputs[i]);
    if (copies.contains(labelled ? HashValues(targets[i], hash) : hash)) overlap.rows.push_back(i);
  }
  if (overlap.rows.empty()) return {};

  // A new row matches as often as a training row matches one of the others (Good and Turing).
  const auto alone = static_cast<double>(
      std::ranges::count_if(copies, [](const auto& entry) { return entry.second == 1; }));
  const double chance = 1 - alone / trained, count = static_cast<double>(inputs.size());
  const double excess = static_cast<double>(overlap.rows.size()) / count - chance;
  const double variance = chance * (1 - chance) * (1 / count + 2 / trained);
  if (excess <= 4 * std::sqrt(variance) + 1 / count) return {};
  const double kept_share = std::min(1.0, trained / static_cast<double>(model.training().rows()));
  overlap.share = std::min(1.0, excess / (1 - chance) / kept_share);
  return overlap;
}

std::vector<std::string> WarnOfTrainingRows(const v1::Model& model, const Dataset& data) {
  const TrainingOverlap overlap = FindTrainingRows(model, data.inputs, data.targets);
  if (!overlap.large()) return {};
  return {"warning: " + overlap.Describe() +
          ", which are more familiar than new ones will be, so too many rows will be flagged; "
          "calibrate on others"};
}

}  // namespace farpoint
