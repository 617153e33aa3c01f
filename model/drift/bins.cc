#include "model/drift/bins.h"

#include <array>
#include <charconv>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"

namespace farpoint {
namespace {

// The neighbours of 0 are denormal, which a thread may be set to read as 0.
constexpr float kBelowZero = -std::numeric_limits<float>::min();

std::string Side(float edge, const char* of_edge, const char* of_next) {
  const std::string own = FormatFloat(edge), next = FormatFloat(JustAbove(edge));
  return next.size() < own.size() ? of_next + next : of_edge + own;
}

}  // namespace

float JustBelow(float value) { return value == 0 ? kBelowZero : std::nextafter(value, -HUGE_VALF); }
float JustAbove(float edge) { return edge == kBelowZero ? 0 : std::nextafter(edge, HUGE_VALF); }

std::string UpTo(float edge) { return Side(edge, "≤ ", "< "); }
std::string Beyond(float edge) { return Side(edge, "> ", "≥ "); }

std::string FormatFloat(float value) {
  const float size = std::abs(value);
  const bool plain = size == 0 || (size >= 1e-4F && size < 1e12F);
  std::array<char, 32> text;
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format).ptr};
}

Bins::Bins(size_t index, v1::Feature feature, v1::Distribution distribution)
    : index_(index),
      feature_(std::move(feature)),
      distribution_(std::move(distribution)),
      bin_of_category_(feature_.categories_size()),
      size_(distribution_.edges_size() + 2) {
  if (distribution_.has_states()) {
    v1::Distribution coarse = distribution_;
    coarse.clear_states();
    *coarse.mutable_edges() = distribution_.states().edges();
    *coarse.mutable_counts() = distribution_.states().counts();
    states_ = std::make_shared<const Bins>(index_, feature_, std::move(coarse));
  }
  if (!categorical()) return;
  const size_t own = first_pool();
  size_ = own + (own < bin_of_category_.size() ? kCategoryPools : 0) + 2;
  for (size_t c = 0; c < bin_of_category_.size(); ++c) {
    bin_of_category_[c] = own + c % kCategoryPools;
  }
  uint8_t bin = 0;
  for (const int category : distribution_.categories()) bin_of_category_[category] = bin++;
}

std::string Bins::Label(size_t bin) const {
  const int at = static_cast<int>(bin);
  if (bin == gap_bin()) return "(missing)";
  if (categorical()) {
    if (bin < first_pool()) return feature_.categories(distribution_.categories(at));
    if (bin < new_bin()) return absl::StrCat("(others ", bin - first_pool() + 1, ")");
    return feature_.open_categories() ? "(new, ordinary)" : "(new)";
  }
  const auto& edges = distribution_.edges();
  if (edges.empty()) return "(present)";
  return at < edges.size() ? UpTo(edges[at]) : Beyond(edges[at - 1]);
}

Bins Bins::Deciles() const {
  const auto& edges = distribution_.edges();
  if (edges.empty()) return *this;
  const auto& counts = distribution_.counts();
  std::vector<int64_t> up_to(counts.size());
  std::partial_sum(counts.begin(), counts.end(), up_to.begin());
  const int64_t present = up_to[edges.size()];

  std::set<int> kept;
  for (int64_t decile = 1; decile < 10; ++decile) {
    const auto miss = [&](int64_t rows) { return std::abs(10 * rows - decile * present); };
    const auto nearest =
        std::ranges::min_element(up_to.begin(), up_to.begin() + edges.size(), {}, miss);
    kept.insert(static_cast<int>(nearest - up_to.begin()));
  }
  v1::Distribution coarse;
  coarse.set_rows(distribution_.rows());
  int64_t counted = 0;
  for (const int edge : kept) {
    coarse.add_edges(edges[edge]);
    coarse.add_counts(up_to[edge] - std::exchange(counted, up_to[edge]));
  }
  coarse.add_counts(present - counted);
  coarse.add_counts(*counts.rbegin());
  return {index_, feature_, std::move(coarse)};
}

}  // namespace farpoint
