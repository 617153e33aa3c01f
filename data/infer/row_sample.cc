#include "data/infer/row_sample.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "base/mix.h"

namespace farpoint {
namespace {

// A sample of fewer groups or runs would miss too much of the table.
constexpr size_t kEnoughUnits = 100;
// A class that is due this many rows or fewer gets just its due, since chance could lose it.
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
    Class& own = classes_[absl::string_view(target.data(), target.size())];
    ++own.count;
    offer(offered_, kClassRows, own.rows);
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
  std::set<uint64_t> complete;  // The classes that have all their rows.
  for (auto& [value, own] : classes_) {
    const double share = static_cast<double>(own.count) / offered_;
    const size_t due = std::clamp<size_t>(std::lround(share * options_.rows), 1, own.count);
    const uint64_t target = own.rows[0].target;
    // Groups are not broken up, so a class gets rows of its own only if it may be in none of them.
    const std::span sure(chosen.data(), chosen.size() / 2);
    if (due > kClassRows || (whole_groups && std::ranges::count(sure, target, &Entry::target) > 0))
      continue;
    std::ranges::sort(own.rows, {}, &Entry::rank);
    for (Entry& entry : std::span(own.rows).first(due))
      kept.emplace(entry.row.origin.number, std::move(entry.row));
    complete.insert(target);
  }
  if (!whole_groups)
    std::erase_if(chosen, [&](const Entry& entry) { return complete.contains(entry.target); });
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
