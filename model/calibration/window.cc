#include "model/calibration/window.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "absl/strings/str_format.h"
#include "model/calibration/conformal.h"

namespace farpoint {
namespace {

// The value that a new one would exceed at the given rate, or the highest if they are too few.
double Threshold(std::vector<double> values, double rate) {
  const auto above = static_cast<ptrdiff_t>(rate * static_cast<double>(values.size() + 1));
  const auto at = values.begin() + std::max<ptrdiff_t>(above, 1) - 1;
  std::ranges::nth_element(values, at, std::greater());
  return *at;
}

}  // namespace

absl::StatusOr<Window> Window::Create(const v1::ModelSummary& model, int rows,
                                      std::optional<double> false_alarm_rate) {
  if (rows < 1 || rows > kMostRows) {
    return Invalid("a window has from 1 to ", kMostRows, " rows, not ", rows);
  }
  const auto& scores = model.calibration_scores();
  if (scores.empty() || !std::ranges::all_of(scores, [](double s) { return std::isfinite(s); })) {
    return Invalid(
        "a window needs the calibration rows' scores in order, and this model has none; give it "
        "them with farpoint calibrate, or train it again");
  }
  const double rate = false_alarm_rate.value_or(model.false_alarm_rate());
  FARPOINT_RETURN_IF_ERROR(CheckRate(rate, scores.size()));
  return Window(model, rows, rate);
}

// A hundred of the drawn windows lie above the threshold, which sets the rate to about a tenth.
Window::Window(const v1::ModelSummary& model, size_t rows, double rate)
    : held_out_(model.calibration_scores().begin(), model.calibration_scores().end()),
      mean_(std::accumulate(held_out_.begin(), held_out_.end(), 0.0) / held_out_.size()),
      highest_(std::ranges::max(held_out_)),
      rate_(rate),
      in_time_order_(model.calibration_in_time_order()),
      recent_(rows),
      drawn_(static_cast<size_t>(std::clamp(100 / rate, 1e4, 1e5))) {}

std::string Window::Warning() const {
  if (!in_time_order_ || LowestRate(held_out_.size() / recent_.size()) <= rate_) return "";
  return absl::StrFormat(
      "warning: the held-out stretch of %d rows is too short for a window of %d at a false-alarm "
      "rate of %.3g%%, so alarms may be more frequent; calibrate on %.0f rows or more, or use a "
      "shorter window",
      held_out_.size(), recent_.size(), 100 * rate_, RowsForRate(rate_) * recent_.size());
}

// For independent rows. Each call lengthens the drawn windows by one row. The held-out rows' mean
// has an error of its own, which widens the spread of a window of k by sqrt(1 + k / n).
double Window::ShuffledThreshold(size_t length) {
  for (double& sum : drawn_) sum += held_out_[engine_() % held_out_.size()];
  const double deviation = Threshold(drawn_, rate_) / length - mean_;
  return mean_ + deviation * std::sqrt(1 + 1.0 * length / held_out_.size());
}

// For rows in time order, whose scores rise and fall together: the held-out stretch's own windows.
// A shorter window varies more, so it is a safe stand-in for one that the stretch cannot hold.
double Window::OrderedThreshold(size_t length) const {
  length = std::min(length, (held_out_.size() + 1) / 2);
  std::vector<double> means;
  double sum = 0;
  for (size_t i = 0; i < held_out_.size(); ++i) {
    sum += held_out_[i] - (i >= length ? held_out_[i - length] : 0);
    if (i + 1 >= length) means.push_back(sum / length);
  }
  return Threshold(std::move(means), rate_);
}

// The held-out rows cannot say how far past their highest score ordinary rows go. So for the alarm
// a row counts as just past it at most, or each such row would raise a window's worth of false
// alarms.
Window::Verdict Window::Add(double score) {
  constexpr double kSlack = 1e-9, kJustPast = 1e-6;
  constexpr double kMostExcess = 20;  // Keeps the mean readable after one gross row.
  // An error counts as a row that is flagged by rule.
  score = std::isfinite(score) ? std::min(score, highest_ + kMostExcess) : highest_ + 1;
  const auto capped = [this](double value) { return std::min(value, highest_ + kJustPast); };

  const size_t slot = seen_++ % recent_.size(), length = std::min(seen_, recent_.size());
  if (seen_ <= recent_.size()) {
    threshold_ = std::min(ShuffledThreshold(length), highest_);
    if (in_time_order_) threshold_ = std::max(threshold_, OrderedThreshold(length));
  } else {
    sum_ -= recent_[slot];
    capped_sum_ -= capped(recent_[slot]);
  }
  recent_[slot] = score;
  sum_ += score;
  capped_sum_ += capped(score);
  if (slot + 1 == recent_.size()) {  // Once a round, so that rounding errors do not add up.
    sum_ = std::accumulate(recent_.begin(), recent_.end(), 0.0);
    capped_sum_ = std::transform_reduce(recent_.begin(), recent_.end(), 0.0, std::plus(), capped);
  }
  return {sum_ / length, capped_sum_ / length > threshold_ + kSlack};
}

absl::Status Window::Extend(std::vector<OutputColumn>& answers) {
  const auto scores = std::ranges::find(answers, "ood_score", &OutputColumn::name);
  if (scores == answers.end()) return absl::InternalError("the answer lacks the column ood_score");
  OutputColumn means{"window_score"}, alarms{"alarm", OutputColumn::Kind::kFlag};
  for (const double score : scores->numbers) {
    const Verdict verdict = Add(score);
    means.numbers.push_back(verdict.score);
    alarms.numbers.push_back(verdict.alarm);
  }
  answers.push_back(std::move(means));
  answers.push_back(std::move(alarms));
  return absl::OkStatus();
}

}  // namespace farpoint
