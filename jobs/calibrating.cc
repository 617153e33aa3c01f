#include "jobs/calibrating.h"

#include "model/calibration/calibrate.h"
#include "model/drift/p_value_tally.h"
#include "model/outputs/decisions.h"
#include "model/store/envelope.h"
#include "train/refine/kept_rows.h"

namespace farpoint {

absl::StatusOr<Recalibrated> RunCalibration(std::shared_ptr<const Predictor> predictor,
                                            TestRequest request,
                                            std::optional<double> false_alarm_rate,
                                            const Note& note) {
  request.label_use = LabelCheck::Use::kChangeModel;
  FARPOINT_ASSIGN_OR_RETURN(TestRun run, RunTest(std::move(predictor), request, note));
  const v1::Model& old = run.predictor->model();
  const Predictions& answers = run.test.predictions;
  if (JudgePValues(old, answers).unfamiliar()) {
    note(
        "warning: these rows differ from those that the model knows, and the new calibration "
        "will hide that drift; unless they are known to be ordinary, find the cause or retrain");
  }
  const Dataset data{old.schema(), std::move(run.test.batch.inputs),
                     std::move(run.test.batch.targets)};
  FARPOINT_ASSIGN_OR_RETURN(const Calibrated fresh,
                            Calibrate(old, data, answers, false_alarm_rate));
  for (const std::string& text : fresh.notes) note(text);

  Recalibrated result{old, Score(old.schema(), answers, {})};
  result.model.set_format_version(kFormatVersion);
  *result.model.mutable_calibration() = fresh.calibration;
  FARPOINT_RETURN_IF_ERROR(StoreCosts(request.options, *result.model.mutable_schema()));
  KeepCalibrationRows(data, result.model);
  return result;
}

}  // namespace farpoint
