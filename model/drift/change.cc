#include "model/drift/change.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "data/table/text.h"

namespace farpoint {
namespace {

// A user's text, cut short and with control characters escaped.
std::string Brief(const std::string& text) {
  const std::string quoted = Quote(text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string Shift(double before, double after) { return Percent(before) + " → " + Percent(after); }

std::string Shift(const ColumnTally& tally, size_t bin) {
  return Shift(tally.bins().Expected(bin), tally.Seen(bin));
}

// To `digits` significant digits, but never rounding the whole part: a year stays a year.
std::string Rounded(double value, int digits) {
  const std::string text = absl::StrFormat("%.*g", digits, value);
  const bool whole = std::abs(value) >= std::pow(10, digits - 1) && std::abs(value) < 1e7;
  return FormatFloat(Narrowed(whole ? std::round(value) : std::strtod(text.c_str(), nullptr)));
}

// The share of a column's numbers up to each edge. Gaps are left out.
template <typename Share>
std::vector<double> Cumulative(const Bins& bins, const Share& share) {
  std::vector<double> up_to(bins.distribution().edges_size());
  double sum = 0;
  for (size_t bin = 0; bin < up_to.size(); ++bin) {
    up_to[bin] = sum += share(bin) / (1 - share(bins.gap_bin()));
  }
  return up_to;
}

// The first edge with half of the numbers at or below it.
int MedianBin(const std::vector<double>& up_to) {
  return static_cast<int>(std::ranges::lower_bound(up_to, 0.5) - up_to.begin());
}

// Interpolated within its bin, which must have two edges.
double Median(const Bins& bins, const std::vector<double>& up_to) {
  const int bin = MedianBin(up_to);
  const auto& edges = bins.distribution().edges();
  return std::lerp(1.0 * JustAbove(edges[bin - 1]), 1.0 * edges[bin],
                   (0.5 - up_to[bin - 1]) / (up_to[bin] - up_to[bin - 1]));
}

std::string DescribeStuck(const ColumnTally& tally) {
  if (!tally.bins().categorical()) return "now always " + FormatFloat(tally.lowest());
  return "now always " + Brief(tally.bins().feature().categories(static_cast<int>(tally.lowest())));
}

std::string DescribeNumbers(const ColumnTally& tally) {
  const Bins& bins = tally.bins();
  const auto& edges = bins.distribution().edges();
  if (tally.lowest() == tally.highest()) return DescribeStuck(tally);
  const auto before = Cumulative(bins, [&](size_t bin) { return bins.Expected(bin); });
  const auto after = Cumulative(bins, [&](size_t bin) { return tally.Seen(bin); });
  const auto in_range = [&](int bin) { return bin > 0 && bin < edges.size(); };
  if (!in_range(MedianBin(before)) || !in_range(MedianBin(after))) {
    return absl::StrCat("range ", Rounded(JustAbove(edges[0]), 3), " to ",
                        Rounded(*edges.rbegin(), 3), " → ", Rounded(tally.lowest(), 3), " to ",
                        Rounded(tally.highest(), 3));
  }

  const auto gap = [&](int edge) { return std::abs(after[edge] - before[edge]); };
  int widest = 0;
  for (int edge = 1; edge < edges.size(); ++edge) {
    if (gap(edge) > gap(widest)) widest = edge;
  }
  // The medians tell the change, unless it lies mostly in the tails or the values are few.
  if (gap(MedianBin(before)) >= gap(widest) / 3 && MedianBin(before) != MedianBin(after)) {
    const double from = Median(bins, before), to = Median(bins, after);
    const double digits = std::log10(std::max(std::abs(from), std::abs(to)) / std::abs(to - from));
    const int shown = static_cast<int>(std::fmin(std::fmax(digits + 2, 3), 7));
    return absl::StrCat("median ", Rounded(from, shown), " → ", Rounded(to, shown));
  }
  if (after[widest] > before[widest]) {
    return absl::StrCat(UpTo(edges[widest]), " in ", Shift(before[widest], after[widest]));
  }
  return absl::StrCat(Beyond(edges[widest]), " in ", Shift(1 - before[widest], 1 - after[widest]));
}

std::string DescribeNewCategories(const ColumnTally& tally) {
  const size_t bin = tally.bins().new_bin();
  const Example& example = tally.example(bin);
  const std::string share = Percent(tally.Seen(bin));
  if (example.name.empty()) return "new categories in " + Shift(tally, bin);
  if (!example.others) return absl::StrCat("new category ", Brief(example.name), " in ", share);
  return absl::StrCat("new categories in ", share, ", such as ", Brief(example.name));
}

// Names the category that gained the most.
std::string DescribeCategories(const ColumnTally& tally) {
  const Bins& bins = tally.bins();
  const auto gain = [&](size_t bin) { return tally.Seen(bin) - bins.Expected(bin); };
  size_t most = 0;
  for (size_t bin = 1; bin < bins.gap_bin(); ++bin) {
    if (gain(bin) > gain(most)) most = bin;
  }
  if (most == bins.new_bin()) return DescribeNewCategories(tally);
  const bool pooled = most >= bins.first_pool();
  const std::string name = Brief(pooled ? tally.example(most).name : bins.Label(most));
  if (tally.Seen(most) == 1 && !(pooled && tally.example(most).others)) return "now always " + name;
  return absl::StrCat(pooled ? "rare categories such as " : "", name, " in ", Shift(tally, most));
}

std::string DescribeState(const ColumnTally& tally, size_t state) {
  const Bins& bins = *tally.bins().states();
  const std::string shift = " in " + Shift(bins.Expected(state), tally.SeenInState(state));
  if (state == bins.gap_bin()) return "missing" + shift;
  if (bins.categorical()) {
    if (state < bins.first_pool()) return Brief(bins.Label(state)) + shift;
    return absl::StrCat("rare categories such as ", Brief(tally.example(state).name), shift);
  }
  const auto& edges = bins.distribution().edges();
  const bool inner = state > 0 && state < edges.size();
  return absl::StrCat(inner ? Beyond(edges[static_cast<int>(state) - 1]) + " and " : "",
                      bins.Label(state), shift);
}

}  // namespace

std::string DescribeChange(const ColumnTally& tally, const ColumnFindings& findings) {
  const Bins& bins = tally.bins();
  const double distance = findings.distance.size;
  if (findings.stuck.drift()) return DescribeStuck(tally);
  if (distance < 1e-9) return "no change";
  const double gaps = tally.Seen(bins.gap_bin()), usual_gaps = bins.Expected(bins.gap_bin());
  if (gaps == 1) return "now always missing";
  // What made the verdict comes first, even where chance has moved the rest further.
  const bool only_rare = !findings.distance.drift();
  if (only_rare && findings.new_categories.drift()) return DescribeNewCategories(tally);
  if (only_rare && findings.state.drift()) return DescribeState(tally, findings.which_state);
  const bool only_gaps = !bins.categorical() && bins.distribution().edges().empty();
  if ((only_rare && findings.first_gaps.drift()) || only_gaps ||
      std::abs(gaps - usual_gaps) >= distance / 2) {
    return "missing in " + Shift(usual_gaps, gaps);
  }
  return bins.categorical() ? DescribeCategories(tally) : DescribeNumbers(tally);
}

std::string Percent(double share) {
  const double percent = std::clamp(100 * share, 0.0, 100.0);
  const double from_end = std::min(percent, 100 - percent);
  const int decimals =
      from_end < 1e-7 || from_end >= 0.95 ? 0 : static_cast<int>(std::ceil(-std::log10(from_end)));
  return absl::StrFormat("%.*f%%", decimals, percent);
}

}  // namespace farpoint
