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
  PredictOptions options;
  std::string by;           // What `evaluate` and `report` group the rows by; see Grouping.
  std::string data_column;  // If any, it is kept after `read.keep`, of `data` alone.
  int threads = 1;
  bool trust_labels = false;
  LabelCheck::Use label_use = LabelCheck::Use::kJudgeModel;
  std::shared_ptr<const Predictor> older;  // If any, the model to compare with.
  std::string older_name = "the older model";
};

// Answers the test rows and each unfamiliar table, checks the labels, and tells of rows left out.
absl::StatusOr<TestRun> RunTest(std::shared_ptr<const Predictor> predictor,
                                const TestRequest& request, const Note& note);

// What `farpoint evaluate --json` prints: the scores or, with `request.by`, a list of each group's.
absl::StatusOr<Json> Evaluate(std::shared_ptr<const Predictor> predictor, TestRequest request,
                              const Note& note);

absl::StatusOr<std::string> ReportPage(std::shared_ptr<const Predictor> predictor,
                                       TestRequest request, const std::string& title,
                                       const Note& note);

}  // namespace farpoint
