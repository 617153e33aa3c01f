#include "jobs/testing.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/option_name.h"
#include "evaluate/comparison.h"
#include "evaluate/report/drift_check.h"
#include "evaluate/report/drift_section.h"
#include "evaluate/report/report.h"
#include "model/calibration/calibrate.h"
#include "model/drift/p_value_tally.h"

namespace farpoint {
namespace {

// How `run` compares with `request.older` on the same rows; null without such a model.
absl::StatusOr<Json> CompareWithOlder(const TestRun& run, TestRequest request) {
  if (request.older == nullptr) return Json();
  const auto piped = [](const Paths& paths) { return std::ranges::count(paths, "-") > 0; };
  if (piped(request.data) || std::ranges::any_of(request.ood, piped)) {
    return Invalid(OptionName("against"),
                   " reads the rows twice, so they cannot come from standard input");
  }
  request.read.keep.clear();
  request.data_column.clear();
  request.trust_labels = true;  // The newer model has checked them, for both.
  absl::StatusOr<TestRun> older = RunTest(request.older, request, {}, [](const auto&) {});
  FARPOINT_RETURN_IF_ERROR(At("for the older model", older.status()));
  if (older->predictor->schema().classes().empty() &&
      older->test.batch.targets.width == run.test.batch.targets.width) {
    older->test.batch.targets = run.test.batch.targets;
  }
  return ComparisonJson(*older, run);
}

// Warns if the test rows look like the training rows, and returns the warning.
std::string WarnOfTrainingRows(const TestRun& run, const Note& note) {
  const v1::Model& model = run.predictor->model();
  const Batch& batch = run.test.batch;
  if (!JudgePValues(model.calibration(), run.test.predictions).too_familiar() &&
      DataHash({model.schema(), batch.inputs, batch.targets}) != model.training().data_hash()) {
    return "";
  }
  std::string warning =
      "these look like the training rows, on which a model scores better than it will on new ones; "
      "test on rows that training did not see";
  note("warning: " + warning);
  return warning;
}

}  // namespace

absl::StatusOr<TestRun> RunTest(std::shared_ptr<const Predictor> predictor,
                                const TestRequest& request, const PredictOptions& options,
                                const Note& note) {
  TestRun run{std::move(predictor)};
  ThreadPool pool(request.threads);
  std::vector<std::string> notes;
  ReadOptions read = request.read;
  if (run.predictor->schema().has_image()) read.keep = {"file"};
  if (!request.data_column.empty()) read.keep.push_back(request.data_column);
  FARPOINT_ASSIGN_OR_RETURN(run.test,
                            AnswerFile(*run.predictor, request.data, read, options, &pool, notes));
  if (!request.trust_labels) {
    Batch& batch = run.test.batch;
    FARPOINT_ASSIGN_OR_RETURN(
        const LabelCheck check,
        CheckLabels(run.predictor->model(), {run.predictor->schema(), {}, batch.targets},
                    run.test.predictions, request.label_use));
    for (const size_t row : check.left_out) std::ranges::fill(batch.targets[row], kMissing);
    notes.insert(notes.end(), check.notes.begin(), check.notes.end());
  }
  read.targets = ReadOptions::Targets::kIgnored;
  read.labels.clear();
  if (!request.data_column.empty()) read.keep.pop_back();
  for (const Paths& paths : request.ood) {
    FARPOINT_ASSIGN_OR_RETURN(run.unfamiliar.emplace_back(),
                              AnswerFile(*run.predictor, paths, read, options, &pool, notes));
  }
  for (const std::string& text : notes) note(text);
  return run;
}

absl::StatusOr<Json> Evaluate(std::shared_ptr<const Predictor> predictor, TestRequest request,
                              const Note& note) {
  if (request.ood.empty()) request.read.targets = ReadOptions::Targets::kRequired;
  FARPOINT_ASSIGN_OR_RETURN(const TestRun run, RunTest(std::move(predictor), request, {}, note));
  WarnOfTrainingRows(run, note);
  Json json = EvaluationJson(run.predictor->schema(), run.test, run.unfamiliar);
  if (request.older) {
    FARPOINT_ASSIGN_OR_RETURN(json["against"], CompareWithOlder(run, request));
  }
  return json;
}

absl::StatusOr<std::string> ReportPage(std::shared_ptr<const Predictor> predictor,
                                       TestRequest request, const std::string& title,
                                       const std::string& by, const Note& note) {
  const v1::Schema& schema = predictor->schema();
  const Grouping grouping(by.empty() ? DefaultTimeColumn(schema) : by, schema,
                          request.read.date_order);
  request.read.keep = KeptForDrift(schema, Grouping());
  request.data_column = grouping.column();
  request.read.allow_missing = true;  // To count the gaps that the model refuses.
  FARPOINT_ASSIGN_OR_RETURN(const TestRun run,
                            RunTest(std::move(predictor), request, {.detail = true}, note));
  FARPOINT_ASSIGN_OR_RETURN(const Json against, CompareWithOlder(run, request));
  const ReportOptions options{.title = title,
                              .warning = WarnOfTrainingRows(run, note),
                              .by = by,
                              .date_order = request.read.date_order};
  return RenderReport(options, run, against);
}

}  // namespace farpoint
