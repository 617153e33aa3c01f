#include "jobs/testing.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/option_name.h"
#include "evaluate/comparison.h"
#include "evaluate/report/drift_check.h"
#include "evaluate/report/drift_section.h"
#include "evaluate/report/report.h"
#include "model/calibration/training_rows.h"

namespace farpoint {
namespace {

absl::StatusOr<TestRun> AnswerFiles(std::shared_ptr<const Predictor> predictor,
                                    const TestRequest& request, const Note& note) {
  TestRun run{std::move(predictor)};
  ThreadPool pool(request.threads);
  std::vector<std::string> notes;
  ReadOptions read = request.read;
  read.allow_missing |= request.options.allow_missing;
  if (run.predictor->schema().has_image()) read.keep = {"file"};
  if (!request.data_column.empty()) read.keep.push_back(request.data_column);
  FARPOINT_ASSIGN_OR_RETURN(
      run.test, AnswerFile(*run.predictor, request.data, read, request.options, &pool, notes));
  read.targets = ReadOptions::Targets::kIgnored;
  read.labels.clear();
  if (!request.data_column.empty()) read.keep.pop_back();
  for (const Paths& paths : request.ood) {
    FARPOINT_ASSIGN_OR_RETURN(
        run.unfamiliar.emplace_back(),
        AnswerFile(*run.predictor, paths, read, request.options, &pool, notes));
  }
  for (const std::string& text : notes) note(text);
  return run;
}

// Of two models, the one that finds less wrong with the labels is believed, since labels that only
// one finds absurd speak against that model.
absl::Status CheckTestLabels(const std::vector<TestRun*>& runs, const TestRequest& request,
                             const Note& note) {
  if (request.trust_labels) return absl::OkStatus();
  absl::StatusOr<LabelCheck> best;
  for (const TestRun* run : runs) {
    const v1::Model& model = run->predictor->model();
    auto check = CheckLabels(model, {model.schema(), {}, run->test.batch.targets},
                             run->test.predictions, request.label_use);
    if (run == runs[0] ||
        (check.ok() && (!best.ok() || check->left_out.size() < best->left_out.size()))) {
      best = std::move(check);
    }
  }
  FARPOINT_RETURN_IF_ERROR(best.status());
  for (TestRun* run : runs) {
    Rows& targets = run->test.batch.targets;
    for (const size_t row : best->left_out) {
      if (row < targets.size()) std::ranges::fill(targets[row], kMissing);
    }
  }
  for (const std::string& text : best->notes) note(text);
  return absl::OkStatus();
}

// The older model's answers, and how the rows depend on each other, as either model's training rows
// did. Without the column that names the groups, a group's rows are taken to be neighbours.
absl::StatusOr<TestRun> AnswerAsOlder(const v1::Schema& newer, TestRequest request, Dataset& layout,
                                      const Note& note) {
  const auto piped = [](const Paths& paths) { return std::ranges::count(paths, "-") > 0; };
  if (piped(request.data) || std::ranges::any_of(request.ood, piped)) {
    return Invalid(OptionName("against"),
                   " reads the rows twice, so they cannot come from standard input");
  }
  const v1::Schema& older = request.older->schema();
  const std::string group = newer.group().empty() ? older.group() : newer.group();
  layout.schema.set_in_time_order(newer.in_time_order() || older.in_time_order());
  request.read.keep.clear();
  request.data_column = group;
  const Note quiet = [](const std::string&) {};
  absl::StatusOr<TestRun> run = AnswerFiles(request.older, request, quiet);
  if (!group.empty() && absl::IsNotFound(run.status())) {
    request.data_column.clear();
    run = AnswerFiles(request.older, request, quiet);
    layout.schema.set_in_time_order(true);
    if (run.ok())
      note(absl::StrCat(
          "the rows lack the column ", Quote(group),
          " of their groups, so the verdict holds only if a group's rows stand together"));
  }
  FARPOINT_RETURN_IF_ERROR(At("for " + request.older_name, run.status()));
  absl::flat_hash_map<std::string_view, size_t> groups;  // Each goes by its first row.
  for (size_t row = 0; !request.data_column.empty() && row < run->test.predictions.rows; ++row) {
    const std::string_view name = Trim(LastKept(run->test.batch, row));
    layout.metadata.groups.push_back(name.empty() ? row
                                                  : groups.try_emplace(name, row).first->second);
  }
  return run;
}

// NOLINTNEXTLINE(bugprone-exception-escape): a null Json throws nothing.
struct Tested {
  TestRun run;
  Json against;         // Null without an older model.
  std::string warning;  // Of training rows.
};

absl::StatusOr<Tested> TestAndCompare(std::shared_ptr<const Predictor> predictor,
                                      const TestRequest& request, const Note& note) {
  Tested tested;
  TestRun& run = tested.run;
  FARPOINT_ASSIGN_OR_RETURN(run, AnswerFiles(std::move(predictor), request, note));
  const v1::Model& model = run.predictor->model();
  const Batch& batch = run.test.batch;
  if (const TrainingOverlap overlap = FindTrainingRows(model, batch.inputs, batch.targets);
      overlap.large()) {
    tested.warning = overlap.Describe() +
                     ", on which a model scores better than it will on new ones; test on rows that "
                     "training did not see";
    note("warning: " + tested.warning);
  }
  if (!request.older) {
    // A report reads the gaps that the model refuses, and can still tell of those.
    if (batch.inputs.errors.size() == batch.inputs.size())
      FARPOINT_RETURN_IF_ERROR(run.test.CheckAnswered());
    FARPOINT_RETURN_IF_ERROR(CheckTestLabels({&run}, request, note));
    return tested;
  }
  ComparisonOptions options{request.older_name};
  FARPOINT_ASSIGN_OR_RETURN(TestRun older,
                            AnswerAsOlder(model.schema(), request, options.layout, note));
  FARPOINT_RETURN_IF_ERROR(CheckComparable(older, run));
  if (!older.test.CheckAnswered().ok()) FARPOINT_RETURN_IF_ERROR(run.test.CheckAnswered());
  FARPOINT_RETURN_IF_ERROR(CheckTestLabels({&run, &older}, request, note));
  ThreadPool pool(request.threads);
  FARPOINT_ASSIGN_OR_RETURN(tested.against, ComparisonJson(older, run, options, pool));
  return tested;
}

}  // namespace

absl::StatusOr<TestRun> RunTest(std::shared_ptr<const Predictor> predictor,
                                const TestRequest& request, const Note& note) {
  FARPOINT_ASSIGN_OR_RETURN(TestRun run, AnswerFiles(std::move(predictor), request, note));
  FARPOINT_RETURN_IF_ERROR(run.test.CheckAnswered());
  FARPOINT_RETURN_IF_ERROR(CheckTestLabels({&run}, request, note));
  return run;
}

absl::StatusOr<Json> Evaluate(std::shared_ptr<const Predictor> predictor, TestRequest request,
                              const Note& note) {
  if (!request.by.empty() && (request.older || !request.ood.empty())) {
    return Invalid(OptionName("by"), " does not go with ",
                   OptionName(request.older ? "against" : "ood"),
                   ", which judges all rows together");
  }
  const v1::Schema& schema = predictor->schema();
  const Grouping grouping(request.by, schema, request.read.date_order);
  request.data_column = grouping.column();
  request.read.kept_dates = grouping.time_column();
  FARPOINT_ASSIGN_OR_RETURN(const Tested tested,
                            TestAndCompare(std::move(predictor), request, note));
  const Answered& test = tested.run.test;
  if (!schema.targets().empty() && test.batch.targets.width == 0) {
    note(absl::StrCat(test.name, " has no column ", Quote(schema.targets(0)),
                      ", so there is only the error that the model expects"));
  }
  if (request.by.empty()) {
    Json json = EvaluationJson(tested.run, AllRows(test.predictions.rows));
    if (request.older) json["against"] = tested.against;
    return json;
  }
  FARPOINT_ASSIGN_OR_RETURN(const auto groups, GroupRows(grouping, test));
  Json list = Json::array();
  for (const auto& [key, rows] : groups) {
    list.push_back({{"group", key.name}});
    list.back().update(EvaluationJson(tested.run, rows));
  }
  return list;
}

absl::StatusOr<std::string> ReportPage(std::shared_ptr<const Predictor> predictor,
                                       TestRequest request, const std::string& title,
                                       const Note& note) {
  const v1::Schema& schema = predictor->schema();
  const Grouping grouping(request.by.empty() ? DefaultTimeColumn(schema) : request.by, schema,
                          request.read.date_order);
  request.read.keep = KeptForDrift(schema, Grouping());
  request.data_column = grouping.column();
  request.read.kept_dates = grouping.time_column();
  request.read.allow_missing = true;  // To count the gaps that the model refuses.
  request.options.detail = true;
  FARPOINT_ASSIGN_OR_RETURN(const Tested tested,
                            TestAndCompare(std::move(predictor), request, note));
  const ReportOptions options{.title = title,
                              .warning = tested.warning,
                              .by = request.by,
                              .date_order = request.read.date_order,
                              .threads = request.threads};
  return RenderReport(options, tested.run, tested.against);
}

}  // namespace farpoint
