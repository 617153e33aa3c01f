#include "data/infer/row_sample.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "base/mix.h"

namespace farpoint {
namespace {

// A sample of fewer groups or runs would miss too much of the table.
constexpr size_t kEnoughUnits = 100;
// A rare class keeps this many rows, as long as all such rows are at most half of the sample.
constexpr size_t kClassRows = 20;

RowSample::Row Copy(std::span<const Cell> cells, const RowOrigins::Row& origin, DecimalMark mark) {
  RowSample::Row row{origin, mark, {}, {cells.begin(), cells.end()}};
  for (const Cell& cell : cells)
    row.text.insert(row.text.end(), cell.text.begin(), cell.text.end());
  const char* next = row.text.data();
  for (Cell& cell : row.cells) {
    cell.text = {next, cell.text.size()};
    next += cell.text.size();
  }
  return row;
}

}  // namespace

void RowSample::Offer(std::span<const Cell> cells, const RowOrigins::Row& origin, DecimalMark mark,
                      std::string_view group, std::string_view target) {
  const std::hash<std::string_view> hash;
  const auto offer = [&](uint64_t unit, size_t room, Heap& heap) {
    const uint64_t key = Mix(Mix(options_.seed + 1) + unit);
    if (heap.size() == room) {
      if (key >= heap.front().key) return;
      std::ranges::pop_heap(heap, {}, &Entry::rank);
      heap.pop_back();
    }
    heap.push_back({key, hash(target), Copy(cells, origin, mark)});
    std::ranges::push_heap(heap, {}, &Entry::rank);
  };
  const size_t run = options_.in_time_order ? options_.rows / kEnoughUnits + 1 : 1;
  offer(offered_ / run, options_.rows, rows_);
  if (!group.empty()) offer(hash(group), options_.rows, groups_);
  if (!target.empty() && !many_targets_) {
    offer(offered_, kClassRows, classes_[absl::string_view(target.data(), target.size())]);
    many_targets_ = classes_.size() > kMaxClasses;
    if (many_targets_) classes_.clear();
  }
  ++offered_;
}

std::vector<std::string> RowSample::targets() const {
  std::vector<std::string> values;
  values.reserve(classes_.size());
  for (const auto& [value, rows] : classes_) values.push_back(value);
  return values;
}

std::vector<RowSample::Row> RowSample::Take(bool classes) {
  std::ranges::sort(groups_, {}, &Entry::rank);
  std::ranges::sort(rows_, {}, &Entry::rank);
  size_t groups = 0;
  for (size_t i = 1; i < groups_.size(); ++i) groups += groups_[i].key != groups_[i - 1].key;
  // A few large groups are each thinned instead.
  const bool whole_groups = groups >= kEnoughUnits && offered_ > options_.rows;
  Heap& chosen = whole_groups ? groups_ : rows_;

  std::map<size_t, Row> kept;
  if (!classes) classes_.clear();
  for (auto& [value, own] : classes_) {
    std::ranges::sort(own, {}, &Entry::rank);
    own.resize(std::clamp<size_t>(options_.rows / 2 / classes_.size(), 1, own.size()));
    // The first half of `chosen` is always kept. A class with enough rows there needs no more.
    const std::span sure(chosen.data(), chosen.size() / 2);
    if (std::ranges::count(sure, own[0].target, &Entry::target) >= own.size()) continue;
    for (Entry& entry : own) kept.emplace(entry.row.origin.number, std::move(entry.row));
  }
  for (auto first = chosen.begin(), end = first; first != chosen.end(); first = end) {
    end = whole_groups ? std::ranges::upper_bound(chosen, first->key, {}, &Entry::key) : first + 1;
    const bool cut_short = whole_groups && end == chosen.end();
    if (cut_short || kept.size() + (end - first) > options_.rows) break;
    for (; first != end; ++first) kept.emplace(first->row.origin.number, std::move(first->row));
  }
  std::vector<Row> rows;
  rows.reserve(kept.size());
  for (auto& [number, row] : kept) rows.push_back(std::move(row));
  return rows;
}

}  // namespace farpoint
