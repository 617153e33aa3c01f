#include "cli/training_rows.h"

#include "model/drift/p_value_tally.h"
#include "model/train/calibrate.h"

namespace farpoint::cli {

std::string WarnOfTrainingRows(const TestRun& run) {
  const v1::Model& model = run.predictor->model();
  const Batch& batch = run.test.batch;
  if (!JudgePValues(model.calibration(), run.test.predictions).too_familiar() &&
      DataHash({model.schema(), batch.inputs, batch.targets}) != model.training().data_hash()) {
    return "";
  }
  std::string warning =
      "these look like the training rows, on which a model scores better than it will on new ones; "
      "test on rows that training did not see";
  Say("warning: " + warning);
  return warning;
}

}  // namespace farpoint::cli
