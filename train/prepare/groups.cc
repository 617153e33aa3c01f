#include "train/prepare/groups.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "base/mix.h"
#include "data/table/text.h"
#include "model/features/fit.h"
#include "model/features/target_encoding.h"
#include "model/features/training_set.h"

namespace farpoint {
namespace {

constexpr size_t kLeastGroups = 20;

// Numbers the different values from 0, and returns how many there are.
size_t Renumber(std::vector<size_t>& values) {
  absl::flat_hash_map<size_t, size_t> numbers;
  for (size_t& value : values) value = numbers.try_emplace(value, numbers.size()).first->second;
  return numbers.size();
}

// Each row that repeats a value of the column, with the last row that had it.
std::vector<std::pair<size_t, size_t>> TiedPairs(const Rows& rows, size_t column,
                                                 const Indices& sample) {
  absl::flat_hash_map<double, size_t> last;
  std::vector<std::pair<size_t, size_t>> pairs;
  for (const size_t row : sample) {
    if (std::isnan(rows[row][column])) continue;
    const auto [entry, is_new] = last.try_emplace(rows[row][column], row);
    if (!is_new) pairs.emplace_back(std::exchange(entry->second, row), row);
  }
  return pairs;
}

// Three continuous columns or more that tie together far more often than by chance, while some
// other input differs. Two may be one measurement in two units, or a place on a map.
std::vector<int> SharedColumns(const Dataset& data) {
  constexpr size_t kMostRows = 20'000, kMostColumns = 48;
  constexpr double kLeastShare = 0.25, kMostChance = 0.05;
  const Indices sample = AllRows(std::min(data.inputs.size(), kMostRows));
  const auto tied = [&](const auto& pairs, int j) {
    return std::ranges::count_if(pairs,
                                 [&](const auto& pair) {
                                   return data.inputs[pair.first][j] == data.inputs[pair.second][j];
                                 }) /
           static_cast<double>(pairs.size());
  };
  std::vector<std::pair<size_t, size_t>> random;
  random.reserve(sample.size());
  for (const size_t row : sample) random.emplace_back(row, Mix(row) % sample.size());
  std::vector<int> continuous, best;
  for (int j = 0; j < data.schema.features_size() && continuous.size() < kMostColumns; ++j) {
    const v1::Feature& feature = data.schema.features(j);
    if (feature.categories().empty() && feature.kind() != v1::FEATURE_KIND_TIMESTAMP &&
        tied(random, j) < kMostChance)
      continuous.push_back(j);
  }
  for (const int first : continuous) {
    const auto pairs = TiedPairs(data.inputs, first, sample);
    if (2 * pairs.size() < sample.size()) continue;
    std::vector<int> shared = continuous;
    std::erase_if(shared, [&](int j) { return tied(pairs, j) < kLeastShare; });
    if (shared.size() > best.size() && shared.size() < data.inputs.width) best = std::move(shared);
  }
  return best.size() >= 3 ? best : std::vector<int>();
}

// What a linear model leaves of the targets; of classes, of the commonest. For a guard, the inputs.
Matrix Unexplained(const Dataset& data, const Indices& rows) {
  const absl::StatusOr<v1::Scaling> scaling = FitScaling(data, rows, {});
  if (!scaling.ok()) return {};
  const TrainingSet set(data, rows, *scaling);
  return data.schema.targets().empty() ? set.Inputs(rows) : LinearResiduals(set, rows);
}

// The intraclass correlation: how much of a row's deviation another row of its group shares.
double Likeness(const Matrix& values, const Indices& rows, const std::vector<size_t>& groups) {
  const Matrix centred = values.rowwise() - values.colwise().mean();
  absl::flat_hash_map<size_t, Index> last;
  double products = 0, squares = 0, pairs = 0;
  for (Index i = 0; i < centred.rows(); ++i) {
    const auto [entry, is_new] = last.try_emplace(groups[rows[i]], i);
    if (is_new) continue;
    const Index other = std::exchange(entry->second, i);
    products += centred.row(i).dot(centred.row(other));
    squares += (centred.row(i).squaredNorm() + centred.row(other).squaredNorm()) / 2;
    ++pairs;
  }
  return products / squares - 2 / std::sqrt(pairs);  // Less what chance may give.
}

}  // namespace

std::string FindGroups(const std::vector<KeyColumn>& keys, Dataset& data) {
  constexpr double kLeastLikeness = 0.15;
  constexpr size_t kMostRows = 20'000;
  if (data.schema.embedding()) return "";
  std::vector<KeyColumn> candidates = keys;
  std::vector<std::string> shared;
  std::vector<size_t> hashes(data.inputs.size());
  for (const int j : SharedColumns(data)) {
    shared.push_back(data.schema.features(j).name());
    for (size_t i = 0; i < hashes.size(); ++i)
      hashes[i] = Mix(hashes[i] ^ std::bit_cast<uint64_t>(data.inputs[i][j]));
  }
  if (!shared.empty()) candidates.push_back({"", std::move(hashes)});

  const Indices rows = AllRows(std::min(data.inputs.size(), kMostRows));
  std::optional<Matrix> unexplained;
  for (KeyColumn& key : candidates) {
    const size_t count = Renumber(key.values);
    if (count < kLeastGroups || 3 * count > 2 * key.values.size()) continue;
    if (!unexplained) unexplained = Unexplained(data, rows);
    if (!(Likeness(*unexplained, rows, key.values) > kLeastLikeness)) continue;
    data.metadata.groups = std::move(key.values);
    data.schema.set_group(key.name);
    return Count(count, "group") +
           (key.name.empty()
                ? " that share " + Count(shared.size(), "input") + " such as " + Quote(shared[0])
                : " by " + Quote(key.name));
  }
  return "";
}

}  // namespace farpoint
