// What `calibrate` does, in the command and in Python.
#pragma once

#include <optional>

#include "evaluate/scores.h"
#include "jobs/testing.h"

namespace farpoint {

struct Recalibrated {
  v1::Model model;
  Scores before;  // Of the older calibration, on these rows.
};

// The model, with its flag and its intervals calibrated on the rows of `request`. By default it
// keeps its false-alarm rate and its costs.
absl::StatusOr<Recalibrated> RunCalibration(std::shared_ptr<const Predictor> predictor,
                                            TestRequest request,
                                            std::optional<double> false_alarm_rate,
                                            const Note& note);

}  // namespace farpoint
