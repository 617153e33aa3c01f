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

std::string ComparisonText(const Json& against) {
  const auto line = [](std::string name, const Json& d, std::string remark) {
    return std::vector<std::string>{std::move(name),
                                    Show(d["older"]),
                                    Show(d["newer"]),
                                    Show(d["difference"]),
                                    Show(d["lower"]) + " to " + Show(d["upper"]),
                                    std::move(remark)};
  };
  Lines rows = {
      {"on " + Show(against["rows"]) + " rows", "older", "this", "difference", "95% interval"}};
  for (const auto& [name, score] : against["scores"].items()) {
    rows.push_back(line(name, score, score["worse"] ? "worse" : ""));
  }
  const Json& segments = against["segments"];
  if (!segments.empty()) rows.push_back({"worse " + segments[0].value("score", "") + " where"});
  for (const Json& segment : segments) {
    const std::string name =
        "  " + segment.value("column", "") + " is " + segment.value("values", "");
    rows.push_back(line(name, segment, Show(segment["rows"]) + " rows"));
  }
  Lines verdict;
  for (const std::string change : against["breaking_changes"]) {
    verdict.push_back({"May break a caller: " + change + "."});
  }
  verdict.push_back({against["worse"] ? "This model is worse." : "No loss beyond chance."});
  return TextTable(rows) + TextTable(verdict);
}

struct EvaluateFlags {
  TestFlags test;
  bool json = false, fail_if_worse = false;
};

absl::StatusOr<Exit> PrintEvaluation(const EvaluateFlags& flags) {
  FARPOINT_ASSIGN_OR_RETURN(const TestRequest request, flags.test.Request());
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(flags.test.model));
  FARPOINT_ASSIGN_OR_RETURN(const Json json, Evaluate(predictor, request, Say));
  if (flags.json) {
    std::cout << ToText(json, 2) << "\n";
  } else {
    std::cout << ScoreTable(
        {{"all", json}, {"unflagged", json["unflagged"]}, {"flagged", json["flagged"]}});
    if (json.contains("targets")) std::cout << "\n" << ScoreTable(json["targets"]);
    if (!request.ood.empty()) std::cout << "\n" << OodTable(json["ood"]);
    if (request.older) std::cout << "\n" << ComparisonText(json["against"]);
  }
  return flags.fail_if_worse && json["against"]["worse"] ? Exit::kTripped : Exit::kDone;
}

}  // namespace

Command DeclareEvaluate(CLI::App& app) {
  const auto flags = std::make_shared<EvaluateFlags>();
  flags->test.DeclareRivals(app);
  app.add_flag("--fail-if-worse", flags->fail_if_worse,
               "Exit with status 3 on a loss beyond chance")
      ->needs("--against");
  app.add_flag("--json", flags->json, "Print JSON");
  flags->test.Declare(app, "Test rows with their targets; - is standard input");
  return [flags] { return PrintEvaluation(*flags); };
}

}  // namespace farpoint::cli
