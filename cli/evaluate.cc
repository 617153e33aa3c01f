#include <algorithm>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/figure.h"
#include "cli/score_words.h"
#include "cli/test_run.h"
#include "cli/text_table.h"

namespace farpoint::cli {
namespace {

std::string Show(const Json& value) {
  if (value.is_number_integer()) return value.dump();
  return Figure(value.get<double>());
}

// A row for each score, and a column for each set of rows. Without labels, most are left out.
std::string ScoreTable(const Json& sets) {
  Lines rows = {{""}};
  for (const auto& set : sets.items()) rows[0].push_back(set.key());
  for (const auto& score : sets.back().items()) {
    const auto absent = [&](const Json& set) {
      return std::isnan(set[score.key()].template get<double>());
    };
    if (std::all_of(sets.begin(), sets.end(), absent)) continue;
    rows.push_back({ScoreLabel(score.key())});
    for (const Json& set : sets) rows.back().push_back(Show(set[score.key()]));
    rows.back().push_back(ScoreMeaning(score.key()));
  }
  return TextTable(rows, 1, rows[0].size());
}

// A row for each of a list's groups or an object's keys, with those of the `scores` that it has.
std::string ListTable(const std::string& title, const Json& sets, std::vector<std::string> scores) {
  std::erase_if(scores, [&](const std::string& score) { return !sets.front().contains(score); });
  Lines rows = {{title}};
  rows[0].insert(rows[0].end(), scores.begin(), scores.end());
  for (const auto& set : sets.items()) {
    rows.push_back({set.value().value("group", set.key())});
    for (const std::string& score : scores) rows.back().push_back(Show(set.value()[score]));
  }
  return TextTable(rows);
}

std::string OodTable(const Json& files) {
  Lines rows = {{"unfamiliar rows", "score", "auroc", "fpr_at_95_tpr", "rows", "flagged_rate"}};
  for (const Json& file : files) {
    const Json &score = file["ood_score"], &entropy = file["distributional_entropy"];
    rows.push_back({file["file"], "ood_score", Show(score["auroc"]), Show(score["fpr_at_95_tpr"]),
                    Show(file["rows"].get<size_t>() + file["bad_rows"].get<size_t>()),
                    Show(file["flagged_rate"])});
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
    rows.push_back(line(ScoreLabel(name), score,
                        score["verdict"].is_null() ? "" : score.value("verdict", "")));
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
  verdict.push_back({absl::StrCat("Verdict: ", against.value("verdict", ""), ". ",
                                  against.value("summary", ""), ".")});
  for (const std::string reason : against["reasons"]) verdict.push_back({"- " + reason});
  return (against["scores"].empty() ? "" : TextTable(rows)) + TextTable(verdict);
}

std::string EvaluationText(const Json& json) {
  std::string text =
      ScoreTable({{"all", json}, {"unflagged", json["unflagged"]}, {"flagged", json["flagged"]}});
  if (json.contains("targets")) text += "\n" + ScoreTable(json["targets"]);
  if (json.contains("classes") && json["labelled_rows"] > 0) {
    text += "\n" + ListTable("class", json["classes"],
                             {"rows", "precision", "recall", "average_precision"});
  }
  if (!json["ood"].empty()) text += "\n" + OodTable(json["ood"]);
  if (json.contains("against")) text += "\n" + ComparisonText(json["against"]);
  return text;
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
  } else if (request.by.empty()) {
    std::cout << EvaluationText(json);
  } else {
    std::cout << ListTable(request.by, json,
                           {"rows", "labelled_rows", "rmse", "expected_rmse", "coverage",
                            "accuracy", "expected_accuracy", "recall", "cost", "flagged_rate"});
  }
  if (!flags.fail_if_worse) return Exit::kDone;
  const Json& verdict = json["against"]["verdict"];
  if (verdict == "unknown") Say("the gate does not pass without evidence");
  return verdict == "worse" ? Exit::kTripped : verdict == "unknown" ? Exit::kFailed : Exit::kDone;
}

}  // namespace

Command DeclareEvaluate(CLI::App& app) {
  const auto flags = std::make_shared<EvaluateFlags>();
  flags->test.DeclareRivals(app);
  app.add_flag("--fail-if-worse", flags->fail_if_worse,
               "Exit with status 3 if it is worse, and 1 if that is unknown")
      ->needs("--against");
  app.add_flag("--json", flags->json, "Print JSON");
  flags->test.Declare(app, "Test rows, best with their targets; - is standard input");
  return [flags] { return PrintEvaluation(*flags); };
}

}  // namespace farpoint::cli
