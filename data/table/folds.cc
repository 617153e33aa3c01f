#include "data/table/folds.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/mix.h"

namespace farpoint {
namespace {

size_t HashOf(std::span<const double> values) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

// For each set of equal rows, how many others would equal them by chance. Among the rows that match
// in the first j columns, the remaining columns are taken as independent; the largest count over j
// allows for columns that go together.
std::vector<double> ChanceCopies(const Rows& rows, const std::vector<Indices>& sets) {
  std::vector<double> expected(sets.size(), static_cast<double>(rows.size()));
  std::vector<size_t> prefix(rows.size());  // The hash of each row's columns so far.
  for (size_t j = 0; j < rows.width && !sets.empty(); ++j) {
    const auto value = [&](size_t row) { return HashOf(rows[row].subspan(j, 1)); };
    for (size_t i = 0; i < rows.size(); ++i) prefix[i] = prefix[i] * 31 + value(i);
    absl::flat_hash_map<size_t, double> with_value, with_prefix;
    for (const Indices& set : sets) with_value[value(set[0])] = with_prefix[prefix[set[0]]] = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (const auto at = with_value.find(value(i)); at != with_value.end()) ++at->second;
      if (const auto at = with_prefix.find(prefix[i]); at != with_prefix.end()) ++at->second;
    }
    for (size_t s = 0; s < sets.size(); ++s) {
      const size_t row = sets[s][0], own = sets[s].size();
      const double share = (with_value[value(row)] - own) / rows.size();
      expected[s] = std::max(expected[s] * share, with_prefix[prefix[row]] - own);
    }
  }
  return expected;
}

// Copies that a faulty export made stay together. Those that are a fact of the data are parted,
// since new rows will have copies among the training rows too: copies that chance would make, any
// in a single column, and those too many to be an accident.
void PartNaturalCopies(const Dataset& data, std::vector<Indices>& sets) {
  constexpr double kLeastChance = 0.1;
  const size_t most_copies = std::max<size_t>(10, data.inputs.size() / 50);
  const bool one_column = data.schema.features_size() == 1;

  std::vector<Indices> repeated;
  for (Indices& set : sets) {
    if (set.size() > 1) repeated.push_back(std::exchange(set, {}));
  }
  std::erase_if(sets, [](const Indices& set) { return set.empty(); });
  const std::vector<double> chance = data.schema.has_image() ? std::vector<double>(repeated.size())
                                                             : ChanceCopies(data.inputs, repeated);
  for (size_t s = 0; s < repeated.size(); ++s) {
    if (one_column || chance[s] >= kLeastChance || repeated[s].size() > most_copies) {
      for (const size_t row : repeated[s]) sets.push_back({row});
    } else {
      sets.push_back(std::move(repeated[s]));
    }
  }
  std::ranges::sort(sets, {}, [](const Indices& set) { return set.front(); });
}

}  // namespace

size_t Folds::Block(size_t row, const Indices& among, size_t stretches) const {
  if (grouped() || !in_time_order()) return Unit(row);
  const size_t first = among.front(), last = among.back();
  return (std::clamp(row, first, last) - first) * stretches / (last - first + 1);
}

size_t Folds::Fold(size_t row, const Indices& among, size_t count) const {
  const size_t block = Block(row, among, count);
  return grouped() || !in_time_order() ? Mix(block) % count : block;
}

std::vector<Indices> Folds::Inseparable() const {
  std::vector<Indices> sets;
  absl::flat_hash_map<size_t, size_t> set_of;
  for (size_t i = 0; i < data_.inputs.size(); ++i) {
    const size_t key = grouped() ? Unit(i) : HashOf(data_.inputs[i]);
    const auto [entry, is_new] = set_of.try_emplace(key, sets.size());
    if (is_new) sets.emplace_back();
    sets[entry->second].push_back(i);
  }
  if (!grouped()) PartNaturalCopies(data_, sets);
  return sets;
}

std::vector<Indices> Folds::Stratified(const Indices& rows, size_t count, uint64_t seed) const {
  std::vector<Indices> sets = Inseparable();
  for (Indices& set : sets)
    std::erase_if(set, [&](size_t row) { return !std::ranges::binary_search(rows, row); });
  std::erase_if(sets, [](const Indices& set) { return set.empty(); });
  // Of a number, the zeros count as a class.
  std::ranges::sort(sets, {}, [&](const Indices& set) {
    const double y = data_.targets[set[0]][0];
    return std::pair(data_.schema.classes().empty() ? y == 0 : y, Mix(Mix(seed) + set[0]));
  });
  std::vector<Indices> folds(std::min(count, sets.size()));
  for (const Indices& set : sets) {
    Indices& smallest = *std::ranges::min_element(folds, {}, &Indices::size);
    smallest.insert(smallest.end(), set.begin(), set.end());
  }
  for (Indices& fold : folds) std::ranges::sort(fold);
  return folds;
}

std::vector<Indices> Stretches(const Indices& rows, size_t count) {
  std::vector<Indices> runs(count);
  for (size_t k = 0; k < count; ++k) {
    runs[k].assign(rows.begin() + rows.size() * k / count,
                   rows.begin() + rows.size() * (k + 1) / count);
  }
  return runs;
}

}  // namespace farpoint
