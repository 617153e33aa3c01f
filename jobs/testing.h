// A model's answers to whole tables, on which `evaluate`, `calibrate` and `report` rest.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "evaluate/evaluation.h"
#include "jobs/note.h"
#include "train/prepare/labels.h"

namespace farpoint {

struct TestRequest {
  Paths data;
  std::vector<Paths> ood;
  ReadOptions read;
  std::string data_column;  // If any, it is kept after `read.keep`, of `data` alone.
  int threads = 1;
  bool trust_labels = false;
  LabelCheck::Use label_use = LabelCheck::Use::kJudgeModel;
  std::shared_ptr<const Predictor> older;  // If any, the model to compare with.
};

// Answers the test rows and each unfamiliar table, and tells of rows left out.
absl::StatusOr<TestRun> RunTest(std::shared_ptr<const Predictor> predictor,
                                const TestRequest& request, const PredictOptions& options,
                                const Note& note);

// What `farpoint evaluate --json` prints.
absl::StatusOr<Json> Evaluate(std::shared_ptr<const Predictor> predictor, TestRequest request,
                              const Note& note);

// The HTML report. `by` is what its verdicts on drift go by; see DriftSection.
absl::StatusOr<std::string> ReportPage(std::shared_ptr<const Predictor> predictor,
                                       TestRequest request, const std::string& title,
                                       const std::string& by, const Note& note);

}  // namespace farpoint
