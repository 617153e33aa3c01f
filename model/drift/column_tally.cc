#include "model/drift/column_tally.h"

#include <functional>
#include <numeric>

#include "data/table/feature_parser.h"
#include "data/table/text.h"
#include "farpoint/rows.h"
#include "model/drift/history.h"
#include "model/drift/runs.h"

namespace farpoint {
namespace {

constexpr size_t kMostNameBytes = 64;  // A little more than a message shows.

}  // namespace

void Example::Add(std::string_view next, int64_t votes) {
  next = next.substr(0, kMostNameBytes);
  if (next == name) {
    lead += votes;
    return;
  }
  others = others || !name.empty();
  lead -= votes;
  if (lead >= 0 && !name.empty()) return;
  name = next;
  lead = std::abs(lead);
}

ColumnTally::ColumnTally(const Bins& bins)
    : bins_(&bins),
      counts_(bins.size()),
      state_counts_(bins.states() ? bins.states()->size() : 0),
      examples_(bins.categorical() ? bins.gap_bin() - bins.first_pool() : 0) {}

void ColumnTally::Add(double value, std::string_view text) {
  if (IsRespelt(bins_->feature(), value, text)) value = kUnseen;
  const size_t bin = bins_->Of(value);
  ++rows_;
  ++counts_[bin];
  if (bins_->states()) ++state_counts_[bins_->states()->Of(value)];
  if (bin == bins_->gap_bin()) return;
  lowest_ = std::min(lowest_, Narrowed(value));
  highest_ = std::max(highest_, Narrowed(value));
  if (!bins_->categorical()) return;
  if (bin == bins_->new_bin()) {
    examples_.back().Add(Trim(text));
  } else if (bin >= bins_->first_pool()) {
    examples_[bin - bins_->first_pool()].Add(bins_->feature().categories(static_cast<int>(value)));
  }
}

v1::ColumnSummary ColumnTally::Summary() const {
  v1::ColumnSummary summary;
  summary.mutable_counts()->Assign(counts_.begin(), counts_.end());
  summary.mutable_state_counts()->Assign(state_counts_.begin(), state_counts_.end());
  summary.set_lowest(lowest_);
  summary.set_highest(highest_);
  for (const Example& example : examples_) {
    v1::ColumnSummary::Example& stored = *summary.add_examples();
    stored.set_name(example.name);
    stored.set_lead(example.lead);
    stored.set_others(example.others);
  }
  return summary;
}

bool ColumnTally::Merge(const v1::ColumnSummary& part) {
  const auto fits = [](const auto& counts, size_t size) {
    return counts.size() == size && std::ranges::all_of(counts, IsCount);
  };
  if (!fits(part.counts(), counts_.size()) || !fits(part.state_counts(), state_counts_.size()) ||
      part.examples_size() != examples_.size()) {
    return false;
  }
  const int64_t rows = std::reduce(part.counts().begin(), part.counts().end());
  const auto within = [&](int64_t count) { return count >= 0 && count <= rows; };
  const bool known =
      !bins_->categorical() || part.lowest() == HUGE_VALF ||
      (part.lowest() >= kUnseen && part.lowest() < bins_->feature().categories_size());
  if (!known || !IsCount(rows_ + rows) || !std::ranges::all_of(part.state_counts(), within) ||
      !std::ranges::all_of(part.examples(), within, &v1::ColumnSummary::Example::lead)) {
    return false;
  }
  rows_ += rows;
  std::ranges::transform(counts_, part.counts(), counts_.begin(), std::plus());
  std::ranges::transform(state_counts_, part.state_counts(), state_counts_.begin(), std::plus());
  lowest_ = std::min(lowest_, part.lowest());
  highest_ = std::max(highest_, part.highest());
  for (int i = 0; i < part.examples_size(); ++i) {
    const v1::ColumnSummary::Example& example = part.examples(i);
    if (!example.name().empty()) examples_[i].Add(example.name(), example.lead());
    examples_[i].others = examples_[i].others || example.others();
  }
  return true;
}

// A gap is one more category, or a number above all others.
double ColumnTally::DistanceOver(const Bins& bins, const std::vector<int64_t>& counts) const {
  std::vector<double> seen(bins.size()), expected(bins.size());
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    seen[bin] = Share(counts[bin]);
    expected[bin] = bins.Expected(bin);
  }
  return Distance(seen, expected, !bins.categorical());
}

ColumnFindings ColumnTally::Test(size_t columns, double min_distance) const {
  if (rows_ == 0) return {};
  const v1::Distribution& reference = bins_->distribution();
  const v1::History& history = bins_->history();
  const Criteria criteria{static_cast<double>(rows_), static_cast<double>(reference.rows()),
                          min_distance, ColumnLevel(columns),
                          Room(history, history.distance(), rows_)};
  const auto filled = std::ranges::count_if(reference.counts(), [](int64_t n) { return n > 0; });
  const double ways = bins_->categorical() ? std::exp2(filled) : 2;
  const double distance = history.stretch_rows() > 0 ? DistanceOver(*bins_->states(), state_counts_)
                                                     : DistanceOver(*bins_, counts_);
  ColumnFindings findings{.distance = TestDistance(distance, ways, criteria), .stuck = TestStuck()};
  TestStates(columns, criteria, findings);
  return findings;
}

// A model without states tests only the two that training cannot have had.
void ColumnTally::TestStates(size_t columns, Criteria criteria, ColumnFindings& findings) const {
  const Bins& bins = bins_->states() ? *bins_->states() : *bins_;
  const double min_distance = criteria.min_distance;
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    const double seen = bins_->states() ? SeenInState(bin) : Seen(bin);
    const double expected = bins.Expected(bin);
    const bool is_new = bins.categorical() && bin == bins.new_bin();
    const bool first_gaps = bin == bins.gap_bin() && expected == 0;
    criteria.room = RoomOfState(bins_->history(), bin, rows_);
    criteria.level = is_new || first_gaps ? ColumnLevel(columns) : StateLevel(columns);
    // What training never had counts from 1% of the rows, however large a distance is asked for.
    const bool never_had = is_new || expected == 0;
    criteria.min_distance = never_had ? std::min(min_distance, kDefaultMinDistance) : min_distance;
    const Finding finding = (never_had ? TestRareShare : TestState)(seen, expected, criteria);
    if (first_gaps) {
      findings.first_gaps = finding;
    } else if (is_new) {
      if (!bins.feature().open_categories()) findings.new_categories = finding;
    } else if (bins_->states() && finding.severity() > findings.state.severity()) {
      findings.state = finding;
      findings.which_state = bin;
    }
  }
}

Finding ColumnTally::TestStuck() const {
  const v1::States& states = bins_->distribution().states();
  const bool unseen = bins_->categorical() && lowest_ == kUnseen;  // They may all differ.
  if (!states.has_runs() || lowest_ != highest_ || unseen) return {};
  return {.size = static_cast<double>(rows_ - counts_.back()),
          .limit = StuckRows(states.runs(), lowest_)};
}

size_t ColumnTally::bytes() const {
  return sizeof(*this) + (counts_.size() + state_counts_.size()) * sizeof(int64_t) +
         examples_.size() * (sizeof(Example) + kMostNameBytes);
}

}  // namespace farpoint
