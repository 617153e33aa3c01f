// An alarm on the last rows together, for a fault too small to show in one. It needs only their
// answers and the model's summary, so it serves a local model and a served one alike.
#pragma once

#include <cstddef>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "farpoint/output_column.h"
#include "farpoint/status.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

// Its memory does not grow with the rows that pass through it.
class Window {
 public:
  static constexpr int kMostRows = 10'000;

  struct Verdict {
    double score;  // The mean score of the rows in the window.
    bool alarm;
  };

  // The rate is the model's own by default.
  static absl::StatusOr<Window> Create(const v1::ModelSummary& model, int rows,
                                       std::optional<double> false_alarm_rate);

  // What the user should know of the calibration; empty if all is well.
  std::string Warning() const;

  // Takes the next row's ood_score, which is NaN if it had an error. The first rows are judged on
  // those so far.
  Verdict Add(double score);

  // Takes the next batch of answers, and gives it the columns window_score and alarm.
  absl::Status Extend(std::vector<OutputColumn>& answers);

 private:
  Window(const v1::ModelSummary& model, size_t rows, double rate);

  double ShuffledThreshold(size_t length);
  double OrderedThreshold(size_t length) const;

  std::vector<double> held_out_;  // The calibration rows' scores, in order.
  double mean_, highest_, rate_;
  bool in_time_order_;

  std::vector<double> recent_;  // A ring, in which row i is at i modulo its size.
  size_t seen_ = 0;
  double sum_ = 0, capped_sum_ = 0, threshold_ = 0;

  std::vector<double> drawn_;  // The sums of windows drawn from `held_out_`, as long as this one.
  std::mt19937_64 engine_;
};

}  // namespace farpoint
