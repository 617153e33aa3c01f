#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "cli/test_run.h"
#include "cli/text_table.h"

namespace farpoint::cli {
namespace {

std::string Show(const Json& value) {
  if (value.is_number_integer()) return value.dump();
  return Figure(value.get<double>());
}

// A row for each score, and a column for each set of rows.
std::string ScoreTable(const Json& sets) {
  Lines rows = {{""}};
  for (const auto& set : sets.items()) rows[0].push_back(set.key());
  for (const auto& score : sets.back().items()) {
    rows.push_back({score.key()});
    for (const Json& set : sets) rows.back().push_back(Show(set[score.key()]));
  }
  return TextTable(rows);
}

std::string OodTable(const Json& files) {
  Lines rows = {{"unfamiliar rows", "score", "auroc", "fpr_at_95_tpr", "rows", "flagged_rate"}};
  for (const Json& file : files) {
    const Json &score = file["ood_score"], &entropy = file["distributional_entropy"];
    rows.push_back({file["file"], "ood_score", Show(score["auroc"]), Show(score["fpr_at_95_tpr"]),
                    Show(file["rows"]), Show(file["flagged_rate"])});
    rows.push_back(
        {"", "distributional_entropy", Show(entropy["auroc"]), Show(entropy["fpr_at_95_tpr"])});
  }
  return TextTable(rows, 2);
}

absl::StatusOr<Exit> Evaluate(TestFlags flags, bool as_json) {
  if (flags.ood.empty()) flags.read.targets = ReadOptions::Targets::kRequired;
  FARPOINT_ASSIGN_OR_RETURN(const TestRun run, RunTest(flags));
  WarnOfTrainingRows(run, Say);
  const Json json = EvaluationJson(run.predictor->schema(), run.test, run.unfamiliar);
  if (as_json) {
    std::cout << ToText(json, 2) << "\n";
    return Exit::kDone;
  }
  std::cout << ScoreTable(
      {{"all", json}, {"unflagged", json["unflagged"]}, {"flagged", json["flagged"]}});
  if (json.contains("targets")) std::cout << "\n" << ScoreTable(json["targets"]);
  if (!flags.ood.empty()) std::cout << "\n" << OodTable(json["ood"]);
  return Exit::kDone;
}

}  // namespace

Command DeclareEvaluate(CLI::App& app) {
  const auto flags = std::make_shared<TestFlags>();
  flags->DeclareOod(app);
  const CLI::Option* json = app.add_flag("--json")->description("Print JSON");
  flags->Declare(app, "Test rows with their targets; - is standard input");
  return [flags, json] { return Evaluate(*flags, json->count() > 0); };
}

}  // namespace farpoint::cli
