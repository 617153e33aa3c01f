#include "model/calibration/calibrate.h"

#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/files.h"
#include "cli/common_flags.h"
#include "cli/test_run.h"
#include "evaluate/scores.h"
#include "farpoint/model_file.h"
#include "model/drift/p_value_tally.h"
#include "train/refine/kept_rows.h"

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
  FARPOINT_ASSIGN_OR_RETURN(TestRun run, RunTest(flags.test.model, request));
  const Predictor& predictor = *run.predictor;
  if (const v1::ModelSummary& old = predictor.summary(); old.calibration_rows() > 0) {
    const Scores scores = Score(predictor.schema(), run.test.predictions, {});
    std::cout << absl::StrFormat(
        "The old calibration flagged %.1f%% of %s, at a false-alarm rate of %.3g%%.\n",
        100 * scores.flagged_rate, Count(scores.rows, "row"), 100 * old.false_alarm_rate());
    if (JudgePValues(predictor.model().calibration(), run.test.predictions).unfamiliar()) {
      Say("warning: these rows differ from those that the model knows, and the new calibration "
          "will hide that drift; unless they are known to be ordinary, find the cause or retrain");
    }
  }

  const Dataset data{predictor.schema(), std::move(run.test.batch.inputs),
                     std::move(run.test.batch.targets)};
  FARPOINT_ASSIGN_OR_RETURN(
      const Calibrated fresh,
      Calibrate(predictor.model(), data, run.test.predictions, flags.false_alarm_rate));
  for (const std::string& note : fresh.notes) Say(note);
  v1::Model model = predictor.model();
  *model.mutable_calibration() = fresh.calibration;
  KeepCalibrationRows(data, model);
  FARPOINT_RETURN_IF_ERROR(SaveModel(model, flags.out));
  std::cout << absl::StrFormat("Wrote %s, calibrated on %s at a false-alarm rate of %.3g%%.\n",
                               flags.out, Count(fresh.calibration.ood_scores_size(), "row"),
                               100 * fresh.calibration.false_alarm_rate());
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
