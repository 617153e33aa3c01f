#include "jobs/calibrating.h"

#include "absl/strings/str_format.h"
#include "model/calibration/calibrate.h"
#include "model/calibration/training_rows.h"
#include "model/drift/p_value_tally.h"
#include "model/gp/tensors.h"
#include "model/likelihood/class_calibration.h"
#include "model/outputs/decisions.h"
#include "model/store/envelope.h"
#include "train/refine/kept_rows.h"

namespace farpoint {

namespace {

// Moves the classes' levels to those of the labelled rows, if these show that they have changed.
bool MoveBaseRates(const Predictions& answers, const Rows& labels, const Note& note,
                   v1::Model& model) {
  constexpr double kLeastEvidence = 3;  // In nats, beyond the half that chance gives each class.
  const int classes = model.schema().classes_size();
  Indices rows = WithTargets(RowsIn(RowSet::kAll, answers, AllRows(answers.rows)), labels);
  std::erase_if(rows, [&](size_t row) { return labels[row][0] == kUnseen; });
  if (!model.has_class_calibration() || rows.empty()) return false;
  rows = ResampleByWeight(rows, labels);
  const Matrix probabilities =
      Matrix::Map(answers.probabilities.data(), answers.rows, classes)(rows, Eigen::all);
  Matrix counts = Matrix::Zero(1, classes);
  for (const size_t row : rows) ++counts(0, static_cast<Index>(labels[row][0]));
  const LevelShift shift = FitLevelShift(probabilities, counts);
  if (!(shift.gain > kLeastEvidence + (classes - 1) / 2.0)) return false;
  auto& biases = *model.mutable_class_calibration()->mutable_biases();
  Store(ToMatrix(biases) + shift.biases, &biases);
  Index most = 0;
  shift.biases.row(0).cwiseAbs().maxCoeff(&most);
  note(
      absl::StrFormat("moved the probabilities to the base rates of these rows: %s is %.3g%% of "
                      "them, where the model expected %.3g%%",
                      Quote(model.schema().classes(static_cast<int>(most))),
                      100 * counts(0, most) / counts.sum(), 100 * probabilities.col(most).mean()));
  return true;
}

}  // namespace

absl::StatusOr<Recalibrated> RunCalibration(std::shared_ptr<const Predictor> predictor,
                                            TestRequest request,
                                            std::optional<double> false_alarm_rate,
                                            const Note& note) {
  request.label_use = LabelCheck::Use::kChangeModel;
  FARPOINT_ASSIGN_OR_RETURN(TestRun run, RunTest(std::move(predictor), request, note));
  const v1::Model& old = run.predictor->model();
  Predictions& answers = run.test.predictions;
  if (JudgePValues(old, answers).unfamiliar()) {
    note(
        "warning: these rows differ from those that the model knows, and the new calibration "
        "will hide that drift; unless they are known to be ordinary, find the cause or retrain");
  }
  const Dataset data{old.schema(), std::move(run.test.batch.inputs),
                     std::move(run.test.batch.targets)};
  for (const std::string& text : WarnOfTrainingRows(old, data)) note(text);
  Recalibrated result{old, Score(old.schema(), answers, {})};
  if (MoveBaseRates(answers, data.targets, note, result.model)) {
    FARPOINT_ASSIGN_OR_RETURN(const auto moved, Predictor::Create(result.model));
    FARPOINT_ASSIGN_OR_RETURN(answers, moved->Predict(data.inputs, request.options));
  }
  FARPOINT_ASSIGN_OR_RETURN(const Calibrated fresh,
                            Calibrate(result.model, data, answers, false_alarm_rate));
  for (const std::string& text : fresh.notes) note(text);
  result.model.set_format_version(kFormatVersion);
  *result.model.mutable_calibration() = fresh.calibration;
  FARPOINT_RETURN_IF_ERROR(StoreCosts(request.options, *result.model.mutable_schema()));
  KeepCalibrationRows(data, result.model);
  return result;
}

}  // namespace farpoint
