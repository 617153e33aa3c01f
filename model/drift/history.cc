#include "model/drift/history.h"

#include <vector>

#include "model/drift/criteria.h"

namespace farpoint {
namespace {

constexpr size_t kShortestStretch = 8;
// A later stretch may stray this many times as far as the furthest so far.
constexpr double kDistanceMargin = 1.15, kStateMargin = 1.35;
// States come in episodes, so any may fill about this many rows, even one that never
// occurred.
constexpr double kEpisodeRows = 36;

// The stretches of one length, which overlap by three quarters.
struct Stretches {
  // Few stretches show less of the tail.
  double Widened(double stray, double margin) const { return stray * margin * (1 + 2 / count); }

  double length, count;         // The second is of those that do not overlap.
  double distance = 0;          // The furthest from the whole.
  std::vector<double> highest;  // Each state's highest share.
  bool dependent = false;
};

// For independent rows, Pearson's chi-squared has a mean of 1 for each degree of freedom. The rows
// are dependent if its mean over the stretches is a quarter more, and five deviations.
Stretches Measure(std::span<const uint8_t> states, const std::vector<double>& expected,
                  bool ordered, size_t length) {
  Stretches stretches{.length = static_cast<double>(length),
                      .count = static_cast<double>(states.size()) / static_cast<double>(length),
                      .highest = std::vector<double>(expected.size())};
  std::vector<double> counts(expected.size()), shares(expected.size());
  double chi_squared = 0, measured = 0;
  for (size_t end = 0; end < states.size(); ++end) {
    ++counts[states[end]];
    if (end >= length) --counts[states[end - length]];
    if (end + 1 < length || (states.size() - 1 - end) % (length / 4) != 0) continue;
    for (size_t s = 0; s < shares.size(); ++s) {
      shares[s] = counts[s] / stretches.length;
      stretches.highest[s] = std::max(stretches.highest[s], shares[s]);
      const double excess = shares[s] - expected[s];
      if (expected[s] > 0) chi_squared += stretches.length * excess * excess / expected[s];
    }
    stretches.distance = std::max(stretches.distance, Distance(shares, expected, ordered));
    ++measured;
  }
  const auto freedom =
      static_cast<double>(std::ranges::count_if(expected, [](double p) { return p > 0; }) - 1);
  stretches.dependent = freedom > 0 && chi_squared / (measured * freedom) >
                                           1.25 + 5 * std::sqrt(2 / (stretches.count * freedom));
  return stretches;
}

// Of the power laws that lie above `size` at every length, the lowest on logarithmic axes.
template <typename Size>
v1::Wander Envelope(const std::vector<Stretches>& all, const Size& size) {
  constexpr int kDecays = 10;
  const double middle = std::sqrt(all.front().length * all.back().length);
  v1::Wander wander;
  double lowest = HUGE_VAL;
  for (int k = 0; k <= kDecays; ++k) {
    const double decay = 0.5 * k / kDecays;
    double scale = 0;
    for (const Stretches& each : all)
      scale = std::max(scale, size(each) * std::pow(each.length, decay));
    if (const double height = scale * std::pow(middle, -decay); height < lowest) {
      lowest = height;
      wander.set_scale(scale);
      wander.set_decay(decay);
    }
  }
  return wander;
}

}  // namespace

v1::History FitHistory(std::span<const uint8_t> states, size_t count, bool ordered,
                       bool dependent) {
  std::vector<double> expected(count);
  for (const uint8_t state : states) ++expected[state];
  for (double& share : expected) share /= static_cast<double>(states.size());
  std::vector<Stretches> all;
  for (size_t length = states.size() / kLeastStretches; length >= kShortestStretch; length /= 2)
    all.push_back(Measure(states, expected, ordered, length));

  v1::History history;
  if (all.empty() || (!dependent && std::ranges::none_of(all, &Stretches::dependent)))
    return history;
  history.set_stretch_rows(static_cast<int64_t>(all.front().length));
  *history.mutable_distance() = Envelope(
      all, [](const Stretches& each) { return each.Widened(each.distance, kDistanceMargin); });
  for (size_t s = 0; s < count; ++s) {
    *history.add_states() = Envelope(all, [&](const Stretches& each) {
      return std::max(each.Widened(Angle(each.highest[s]) - Angle(expected[s]), kStateMargin),
                      std::sqrt(kEpisodeRows / each.length));
    });
  }
  return history;
}

bool IsValidHistory(const v1::History& history, size_t states) {
  const auto valid = [](const v1::Wander& wander) {
    return wander.scale() >= 0 && wander.scale() < 1e9 && wander.decay() >= 0 &&
           wander.decay() <= 0.5;
  };
  return history.stretch_rows() >= 0 && valid(history.distance()) &&
         history.states_size() == (history.stretch_rows() > 0 ? states : 0) &&
         std::ranges::all_of(history.states(), valid);
}

}  // namespace farpoint
