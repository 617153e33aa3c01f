// Conformal calibration of the OOD flag and of the intervals.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/gp/matrix.h"

namespace farpoint {

inline constexpr double kDefaultFalseAlarmRate = 0.01;

struct Calibrated {
  v1::Calibration calibration;
  std::vector<std::string> notes;  // For the user: a raised rate, rows left out.
};

// What a model remembers of its training data.
uint32_t DataHash(const Dataset& data);

// The model's false-alarm rate, unless it was only raised for want of rows.
std::optional<double> ChosenRate(const v1::Calibration& calibration);

// The rows that no rule flags: those without an error or an unseen category, and with some input.
// Fails if they are too few for the rate, or if one column rules out most rows.
absl::StatusOr<std::vector<size_t>> UsableRows(const Dataset& data,
                                               std::optional<double> false_alarm_rate);

// The targets' nonconformity, T x N, of those of `rows` that have one for each target.
Matrix Residuals(const v1::Model& model, const Predictions& answers, const Rows& targets,
                 std::vector<size_t> rows);

// Ranks the model's `answers` to the usable ones among rows that nothing was fitted on.
// `data.targets` may be empty or have gaps; with too few targets the intervals keep the calibration
// that they had. Without `false_alarm_rate` the model's own rate, or else the default, is raised to
// the lowest that the rows allow; a given one that they do not allow is an error.
absl::StatusOr<Calibrated> Calibrate(const v1::Model& model, const Dataset& data,
                                     const Predictions& answers,
                                     std::optional<double> false_alarm_rate);

// The part of Calibrate that sets the flag's threshold, from held-out `scores` in their rows'
// order.
absl::Status CalibrateFlag(const std::vector<double>& scores,
                           std::optional<double> false_alarm_rate, Calibrated& result);

}  // namespace farpoint
