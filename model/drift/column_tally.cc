#include "model/drift/column_tally.h"

#include <algorithm>

#include "data/table/text.h"

namespace farpoint {
namespace {

constexpr size_t kMostNameBytes = 64;  // A little more than a message shows.

}  // namespace

void Example::Add(std::string_view next) {
  next = next.substr(0, kMostNameBytes);
  if (next == name) {
    ++lead;
    return;
  }
  others = others || !name.empty();
  if (--lead >= 0) return;
  name = next;
  lead = 1;
}

ColumnTally::ColumnTally(const Bins& bins)
    : bins_(&bins),
      counts_(bins.size()),
      examples_(bins.categorical() ? bins.gap_bin() - bins.first_pool() : 0) {}

void ColumnTally::Add(double value, std::string_view text) {
  const size_t bin = bins_->Of(value);
  ++rows_;
  ++counts_[bin];
  if (bin == bins_->gap_bin()) return;
  if (!bins_->categorical()) {
    lowest_ = std::min(lowest_, Narrowed(value));
    highest_ = std::max(highest_, Narrowed(value));
  } else if (bin == bins_->new_bin()) {
    examples_.back().Add(Trim(text));
  } else if (bin >= bins_->first_pool()) {
    examples_[bin - bins_->first_pool()].Add(bins_->feature().categories(static_cast<int>(value)));
  }
}

// A gap is one more category, or a number above all others.
double ColumnTally::Distance() const {
  double total_excess = 0, excess_so_far = 0, widest = 0;
  for (size_t bin = 0; bin < counts_.size(); ++bin) {
    const double excess = Seen(bin) - bins_->Expected(bin);
    total_excess += std::max(0.0, excess);
    excess_so_far += excess;
    widest = std::max(widest, std::abs(excess_so_far));
  }
  return std::min(1.0, bins_->categorical() ? total_excess : widest);
}

ColumnFindings ColumnTally::Test(size_t columns, double min_distance) const {
  if (rows_ == 0) return {};
  const v1::Distribution& reference = bins_->distribution();
  Criteria criteria{static_cast<double>(rows_), static_cast<double>(reference.rows()), min_distance,
                    ColumnLevel(columns)};
  const auto filled = std::ranges::count_if(reference.counts(), [](int64_t n) { return n > 0; });
  const double ways = bins_->categorical() ? std::exp2(filled) : 2;
  ColumnFindings findings{.distance = TestDistance(Distance(), ways, criteria)};

  // What training never had counts from 1% of the rows, however large a distance is asked for.
  criteria.min_distance = std::min(min_distance, kDefaultMinDistance);
  const auto test = [&](size_t bin) {
    return TestRareShare(Seen(bin), bins_->Expected(bin), criteria);
  };
  if (bins_->Expected(bins_->gap_bin()) == 0) findings.first_gaps = test(bins_->gap_bin());
  if (bins_->categorical() && !bins_->feature().open_categories()) {
    findings.new_categories = test(bins_->new_bin());
  }
  return findings;
}

size_t ColumnTally::bytes() const {
  return sizeof(*this) + counts_.size() * sizeof(int64_t) +
         examples_.size() * (sizeof(Example) + kMostNameBytes);
}

}  // namespace farpoint
