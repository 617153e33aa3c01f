
#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/files.h"
#include "cli/common_flags.h"
#include "cli/out_file.h"
#include "cli/test_run.h"
#include "farpoint/model_file.h"
#include "jobs/calibrating.h"

namespace farpoint::cli {
namespace {

struct CalibrateFlags {
  TestFlags test;
  std::string out;
  std::optional<double> false_alarm_rate;
};

absl::StatusOr<Exit> Recalibrate(const CalibrateFlags& flags) {
  FARPOINT_RETURN_IF_ERROR(CheckWritable(flags.out, flags.test.DataFiles()));
  FARPOINT_ASSIGN_OR_RETURN(const TestRequest request, flags.test.Request());
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(flags.test.model));
  FARPOINT_ASSIGN_OR_RETURN(const Recalibrated fresh,
                            RunCalibration(predictor, request, flags.false_alarm_rate, Say));
  if (const v1::ModelSummary& old = predictor->summary(); old.calibration_rows() > 0) {
    std::cout << absl::StrFormat(
        "The old calibration flagged %.1f%% of %s, at a false-alarm rate of %.3g%%.\n",
        100 * fresh.before.flagged_rate, Count(fresh.before.rows, "row"),
        100 * old.false_alarm_rate());
  }
  FARPOINT_ASSIGN_OR_RETURN(
      const std::string previous,
      WriteModel(fresh.model, flags.out, flags.test.model, flags.test.DataFiles()));
  const v1::Calibration& calibration = fresh.model.calibration();
  std::cout << absl::StrFormat("Wrote %s, calibrated on %s at a false-alarm rate of %.3g%%%s.\n",
                               flags.out, Count(calibration.ood_scores_size(), "row"),
                               100 * calibration.false_alarm_rate(), previous);
  return Exit::kDone;
}

}  // namespace

Command DeclareCalibrate(CLI::App& app) {
  const auto flags = std::make_shared<CalibrateFlags>();
  app.add_option("--out", flags->out, "The model file to write")->required()->type_name("FILE");
  app.add_option("--false-alarm-rate", flags->false_alarm_rate,
                 "The share of ordinary rows to flag (default: the model's)")
      ->check(Fraction())
      ->type_name("X");
  flags->test.Declare(app, "Ordinary rows that training did not see; targets are optional");
  return [flags] { return Recalibrate(*flags); };
}

}  // namespace farpoint::cli
