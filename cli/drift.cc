#include "jobs/drift.h"

#include <iostream>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/figure.h"
#include "cli/common_flags.h"
#include "cli/text_table.h"
#include "jobs/drift_parts.h"
#include "model/drift/change.h"

namespace farpoint::cli {
namespace {

struct DriftFlags : DriftRequest {
  std::string model;
  double min_distance = kDefaultMinDistance;
  bool json = false, fail_on_drift = false;
};

// A column with a history may stray any distance, and is then judged by its other tests.
std::string LimitText(const ColumnVerdict& column) {
  if (column.limit <= 1) return absl::StrFormat("%.2f", column.limit);
  return column.bins->history().stretch_rows() > 0 ? "none" : "too few rows";
}

std::string VerdictText(const Verdict& verdict) {
  constexpr size_t kSteadyColumns = 5;
  const std::string grounds = Grounds(verdict);
  const bool episode = !verdict.drift && verdict.p_values.flagged_without_history.drift();
  std::string text =
      absl::StrCat(verdict.drift ? "Drift"
                   : episode     ? "No lasting drift"
                                 : "No drift",
                   " in ", Count(verdict.rows, "row"), grounds.empty() ? "" : ": ", grounds);
  if (verdict.calibrated && !verdict.p_values.flagged.drift()) {
    absl::StrAppend(&text, ". ", Percent(verdict.p_values.flagged.size), " are flagged");
  }
  text += ".\n";
  if (episode) {
    text +=
        "That is above the false-alarm rate, but may be a brief episode. To find it, try --by "
        "COLUMN:day.\n";
  }

  Lines table = {{"column", "drift", "distance", "limit", "change"}};
  const bool effects = !verdict.columns.empty() && verdict.columns[0].effect;
  if (effects) table[0].insert(table[0].end() - 1, "effect");
  const auto add = [&](const std::string& name, const char* drift, const ColumnVerdict& column) {
    auto& line = table.emplace_back(
        std::vector<std::string>{name, drift, absl::StrFormat("%.2f", column.distance)});
    line.push_back(LimitText(column));
    if (effects) line.push_back(column.effect ? Figure(*column.effect) : "");
    line.push_back(column.change);
  };
  size_t steady = 0;
  for (const ColumnVerdict& column : verdict.columns) {
    if (!column.drift && ++steady > kSteadyColumns) continue;
    add(column.bins->feature().name(), column.drift ? "yes" : "no", column);
  }
  if (steady > kSteadyColumns)
    table.push_back({absl::StrCat(steady - kSteadyColumns, " more"), "no"});
  for (const ColumnVerdict& target : verdict.predictions) {
    add("predicted " + target.bins->feature().name(), target.drift ? "(yes)" : "(no)", target);
  }
  return table.size() == 1 ? text : text + "\n" + TextTable(table, table[0].size());
}

std::vector<std::string> GroupLine(const std::string& name, const Verdict& verdict) {
  std::string change = Grounds(verdict);
  if (!verdict.columns.empty() && verdict.columns[0].drift) {
    const ColumnVerdict& worst = verdict.columns[0];
    change = absl::StrCat(worst.bins->feature().name(), ": ", worst.change, " (", change, ")");
  }
  return {name, absl::StrCat(verdict.rows), verdict.drift ? "yes" : "no",
          verdict.calibrated ? Percent(verdict.p_values.flagged.size) : "-", change};
}

// Of all the verdicts.
struct Outcome {
  bool drift = false, enough_history = true;
};

Outcome PrintWhole(const DriftFlags& flags, const DriftCheck& check) {
  const Verdict verdict = check.Judge(check.groups().begin()->second, flags.min_distance);
  std::cout << (flags.json ? ToText(VerdictJson(verdict), 2) + "\n" : VerdictText(verdict));
  return {verdict.drift, verdict.enough_history};
}

Outcome PrintGroups(const DriftFlags& flags, const DriftCheck& check) {
  Lines table = {{flags.by, "rows", "drift", "flagged", "most changed"}};
  size_t drifted = 0;
  bool enough_history = true;
  for (const auto& [key, tally] : check.groups()) {
    const Verdict verdict = check.Judge(tally, flags.min_distance);
    enough_history = enough_history && verdict.enough_history;
    drifted += verdict.drift;
    if (flags.json) {  // A line at a time, as the whole list may be large.
      Json json = {{"group", key.name}};
      json.update(VerdictJson(verdict));
      std::cout << (table.size() == 1 ? "[\n" : ",\n") << ToText(json, -1);
    }
    table.push_back(GroupLine(key.name, verdict));
  }
  std::cout << (flags.json ? "\n]\n"
                           : absl::StrCat("Drift in ", drifted, " of ",
                                          Count(check.groups().size(), "group"), ".\n\n",
                                          TextTable(table, table[0].size())));
  return {drifted > 0, enough_history};
}

absl::StatusOr<Exit> Drift(const DriftFlags& flags) {
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(flags.model));
  FARPOINT_ASSIGN_OR_RETURN(const auto check, CheckDrift(*predictor, flags.model, flags, Say));
  if (flags.summarise) {
    FARPOINT_RETURN_IF_ERROR(WriteSummaries(*predictor, flags, *check, std::cout));
    return Exit::kDone;
  }
  const Outcome outcome = flags.by.empty() ? PrintWhole(flags, *check) : PrintGroups(flags, *check);
  if (!outcome.enough_history) Say(TooLittleHistory(predictor->model()));
  return outcome.drift && flags.fail_on_drift ? Exit::kTripped : Exit::kDone;
}

}  // namespace

Command DeclareDrift(CLI::App& app) {
  const auto flags = std::make_shared<DriftFlags>();
  app.add_option("MODEL", flags->model, "A model file")->required()->type_name("");
  DeclareDataArgument(app, flags->data, "The rows to compare with training");
  app.add_option("--by", flags->by,
                 "A verdict for each value, or each hour, day, week, month or year")
      ->type_name("COLUMN[:PERIOD]");
  app.add_option("--ignore", flags->ignore, "Columns to leave out")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("COLUMN,...");
  app.add_flag("--json", flags->json, "Print JSON");
  app.add_flag("--fail-on-drift", flags->fail_on_drift, "Exit with status 3 if there is drift");
  DeclareAllowMissingFlag(app, flags->allow_missing);

  app.option_defaults()->group("More options");
  app.add_option("--min-distance", flags->min_distance,
                 "The least change that counts, from 0 to 1 (default 0.1)")
      ->check(Fraction(true))
      ->type_name("X");
  app.add_flag("--summarise", flags->summarise,
               "Print the counts of one part of the rows, to merge")
      ->excludes("--fail-on-drift");
  app.add_flag("--merge", flags->merge, "DATA holds summaries: judge all their rows together");
  DeclareDecimalFlag(app, flags->read.decimal);
  DeclareDateOrderFlag(app, flags->read.date_order);
  DeclareThreadsFlag(app, flags->threads);
  return [flags] { return Drift(*flags); };
}

}  // namespace farpoint::cli
