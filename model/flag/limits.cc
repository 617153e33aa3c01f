#include "model/flag/limits.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace farpoint {
namespace {

// A value may differ by this share from the one in training, as it does after a trip through
// float32.
constexpr double kTolerance = 2e-7;
constexpr double kHuge = 1e300;

bool IsWhole(double x) { return std::abs(x - std::round(x)) <= kTolerance * std::abs(x); }

double Excess(const v1::Bounds& bounds, double x) {
  const double slack = kTolerance * std::abs(x);
  const double excess = std::max((bounds.least() - x - slack) / bounds.low_unit(),
                                 (x - slack - bounds.most()) / bounds.high_unit());
  return excess > 0 ? std::min(excess, kHuge) : 0;
}

bool BreaksARule(const v1::Bounds& bounds, double x) {
  const bool new_sign = x < 0   ? bounds.least() >= 0
                        : x > 0 ? bounds.most() <= 0
                                : bounds.least() > 0 || bounds.most() < 0;
  return new_sign || (bounds.whole() && !IsWhole(x));
}

class Limits : public Scorer {
 public:
  Limits(const v1::Limits& stored, const Layout& layout) : stored_(stored), layout_(layout) {}

  void Score(const ScorerRows& rows, std::span<double> scores, ScorerScratch&) const override {
    for (size_t i = 0; i < scores.size(); ++i) {
      double worst = 0;
      for (int k = 0; k < stored_.numbers_size(); ++k) {
        worst = std::max(worst, Offence(k, rows.values.Row(i)));
      }
      scores[i] = stored_.strict() ? 0 : std::log1p(worst);
      if (worst == 0) scores[i] = -std::numeric_limits<double>::infinity();
    }
  }

  void Blame(const ScorerRows& row, std::span<Attribution> attributions,
             ScorerScratch&) const override {
    for (int k = 0; k < stored_.numbers_size(); ++k) {
      attributions[layout_.numbers[k]].gain = std::log1p(Offence(k, row.values.data));
    }
  }

 private:
  // Of the row's k-th number; 0 if it keeps to its bounds.
  double Offence(int k, const double* row) const {
    const int feature = layout_.numbers[k];
    const double x = row[feature];
    if (layout_.encoder.IsGap(feature, x)) return 0;
    return stored_.strict() ? BreaksARule(stored_.numbers(k), x) : Excess(stored_.numbers(k), x);
  }

  const v1::Limits& stored_;
  const Layout& layout_;
};

}  // namespace

// An end's unit is the length of the outermost 1% of the values, so that an excess counts for
// little beyond a long tail and for much beyond a sharp edge.
v1::Limits FitLimits(const Rows& table, const Indices& rows, const Layout& layout) {
  constexpr double kOutermost = 0.01, kLeastUnit = 0.01;  // The second is in deviations.
  v1::Limits limits;
  std::vector<double> values;
  values.reserve(rows.size());
  for (const int j : layout.numbers) {
    values.clear();
    for (const size_t row : rows) {
      if (!layout.encoder.IsGap(j, table[row][j])) values.push_back(table[row][j]);
    }
    if (values.empty())
      values = {-kHuge, 0.5, kHuge};  // Nothing is known, so nothing is ruled out.
    const auto ranked = [&](size_t rank) {
      std::ranges::nth_element(values, values.begin() + static_cast<ptrdiff_t>(rank));
      return values[rank];
    };
    const size_t last = values.size() - 1, inner = std::ceil(kOutermost * last);
    const double deviation =
        layout.scaling.input_scale(static_cast<int>(layout.encoder.first_input(j)));
    v1::Bounds& bounds = *limits.add_numbers();
    bounds.set_least(std::ranges::min(values));
    bounds.set_most(std::ranges::max(values));
    bounds.set_low_unit(std::max(ranked(inner) - bounds.least(), kLeastUnit * deviation));
    bounds.set_high_unit(std::max(bounds.most() - ranked(last - inner), kLeastUnit * deviation));
    // A slow number gets room, but no new sign.
    const double room = deviation * std::sqrt(layout.SlackOf(layout.encoder.first_input(j)));
    if (room > 0) {
      const auto moved = [](double end, double by) {
        return end * (end + by) > 0 || end * by > 0 ? end + by : end / 2;
      };
      bounds.set_least(moved(bounds.least(), -room));
      bounds.set_most(moved(bounds.most(), room));
      bounds.set_low_unit(std::max(bounds.low_unit(), room));
      bounds.set_high_unit(std::max(bounds.high_unit(), room));
    }
    bounds.set_whole(std::ranges::all_of(values, IsWhole));
  }
  return limits;
}

std::unique_ptr<const Scorer> MakeLimits(const v1::Limits& stored, const Layout& layout) {
  return std::make_unique<Limits>(stored, layout);
}

double Conform(const v1::Bounds& bounds, double value) {
  return std::clamp(bounds.whole() ? std::round(value) + 0.0 : value, bounds.least(),
                    bounds.most());
}

}  // namespace farpoint
