// A timestamp is a trend, and the cycles of day, week and year that the training data spans more
// than once. The trend stops at the last training row, so a later date keeps the latest level.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "model/features/kind.h"

namespace farpoint {
namespace {

constexpr double kHour = 3600, kDay = 24 * kHour, kWeek = 7 * kDay, kYear = 365.2425 * kDay;

// How far through a cycle a local time is, from 0 to 1.
double Phase(double time, double period) { return time / period - std::floor(time / period); }

class Timestamp : public FeatureKind {
 public:
  void Fit(const v1::Feature& feature, std::span<const double> values,
           const EncodingOptions& options, v1::FeatureEncoding& encoding) const override {
    constexpr double kLeastCycles = 1.5;
    if (!options.time || values.empty()) return;
    v1::TimestampEncoding& timestamp = *encoding.mutable_timestamp();
    timestamp.set_first(values.front());
    timestamp.set_last(values.back());
    for (const double period : {kDay, kWeek, kYear}) {
      // Dates have no time of day, and weekly rows no day of the week.
      const bool varies = std::ranges::any_of(
          values, [&](double time) { return std::fmod(time - values[0], period) != 0; });
      const bool repeats = feature.time_of_day()
                               ? period == kDay
                               : values.back() - values.front() >= kLeastCycles * period;
      if (varies && repeats) {
        timestamp.add_periods(period);
      }
    }
  }

  bool IsValid(const Encoded& encoded) const override {
    const v1::TimestampEncoding& timestamp = encoded.encoding.timestamp();
    return encoded.encoding.has_timestamp() && timestamp.first() <= timestamp.last() &&
           std::ranges::all_of(timestamp.periods(), [](double period) { return period >= 1; });
  }

  std::string Describe(const v1::FeatureEncoding& encoding) const override {
    std::string text = "trend";
    for (const double period : encoding.timestamp().periods()) {
      text += period == kDay ? ", time of day" : period == kWeek ? ", day of the week" : ", season";
    }
    return text;
  }

  int Inputs(const v1::FeatureEncoding& encoding) const override {
    return 1 + 2 * encoding.timestamp().periods_size();
  }

  void Apply(const Encoded& encoded, double value, double* inputs) const override {
    const v1::TimestampEncoding& timestamp = encoded.encoding.timestamp();
    *inputs++ = std::clamp(value, timestamp.first(), timestamp.last());
    for (const double period : timestamp.periods()) {
      const double angle =
          2 * std::numbers::pi * Phase(value + encoded.feature.utc_offset_seconds(), period);
      *inputs++ = std::sin(angle);
      *inputs++ = std::cos(angle);
    }
  }

  // The hour of the day and the day of the week: a weekend begins more sharply than a sine can.
  int factors() const override { return 2; }
  double Factor(const Encoded& encoded, int factor, double value) const override {
    constexpr std::array kSteps = {kHour, kDay}, kPeriods = {kDay, kWeek};
    if (std::ranges::count(encoded.encoding.timestamp().periods(), kPeriods[factor]) == 0) return 0;
    const double steps =
        std::floor((value + encoded.feature.utc_offset_seconds()) / kSteps[factor]);
    const double in_a_cycle = kPeriods[factor] / kSteps[factor];
    return steps - in_a_cycle * std::floor(steps / in_a_cycle);
  }
};

}  // namespace

const FeatureKind& TimestampKind() {
  static const auto* const kTimestamp = new Timestamp;
  return *kTimestamp;
}

}  // namespace farpoint
