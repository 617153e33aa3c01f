#include "train/compare.h"

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "base/figure.h"
#include "cli/progress_bar.h"
#include "cli/score_words.h"
#include "cli/text_table.h"
#include "cli/training_flags.h"
#include "train/family.h"
#include "train/prepare/order.h"

namespace farpoint::cli {
namespace {

struct CompareFlags {
  TrainRequest training;
  std::vector<std::string> families;
  int folds = 5;
  bool json = false;
};

// By family, then by the name of a score or time: its value on each fold.
using Results = nlohmann::ordered_json;

// A size that a family cannot have gives way, so that `--layers 3` can be compared with svgp.
absl::StatusOr<TrainOptions> OptionsFor(const std::string& name, TrainOptions options) {
  FARPOINT_ASSIGN_OR_RETURN(const Family family, FindFamily(name));
  options.family = name;
  if (family.most_layers == 1) options.layers.reset();
  if (family.kind != Family::Kind::kMahalanobis) options.bound.reset();
  FARPOINT_RETURN_IF_ERROR(options.Validate());
  return options;
}

std::string MeanAndError(const std::vector<double>& values, bool with_error) {
  const auto folds = Eigen::ArrayXd::Map(values.data(), std::ssize(values));
  if (folds.hasNaN()) return "-";
  if (!with_error) return Figure(folds.mean());
  const double variance = (folds - folds.mean()).square().sum() / (folds.size() - 1);
  return Figure(folds.mean()) + " ± " + Figure(std::sqrt(variance / folds.size()));
}

std::string Table(const Results& results) {
  std::vector<std::vector<std::string>> lines = {{"family"}};
  for (const auto& score : results.front().items()) lines[0].push_back(ScoreLabel(score.key()));
  for (const auto& family : results.items()) {
    lines.push_back({family.key()});
    for (const auto& score : family.value().items()) {
      const bool is_time = score.key().find("seconds") != std::string::npos;
      lines.back().push_back(MeanAndError(score.value(), !is_time));
    }
  }
  return TextTable(lines);
}

absl::StatusOr<Exit> RunCompare(CompareFlags flags) {
  if (flags.families.empty()) {
    flags.families = flags.training.images() ? std::vector<std::string>{"distdcgp", "dcgp"}
                                             : std::vector<std::string>{"ddgp", "dvmgp", "svgp"};
  }
  absl::Status usage = flags.training.Validate();
  for (const std::string& family : flags.families) {
    usage.Update(OptionsFor(family, flags.training.options).status());
  }
  if (!usage.ok()) return WrongUsage(absl::StrCat(usage.message()));
  TableReport report;
  TrainJob job{.options = flags.training.options};
  FARPOINT_ASSIGN_OR_RETURN(job.data, flags.training.Read(Say, &report));
  job.keys = std::move(report.keys);
  for (const std::string& note : NotesOnUnusedColumns(report)) Say(note);
  FARPOINT_ASSIGN_OR_RETURN(const std::string found, FindFolds(job));
  std::set<std::string> said = {found};
  if (!found.empty()) Say(found);
  const Dataset& data = job.data;
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<Indices> folds,
                            MakeFolds(data, flags.folds, flags.training.options));
  TuneAllocatorForTraining();

  Results results;
  for (const std::string& family : flags.families) {
    if (results.contains(family)) continue;
    FARPOINT_ASSIGN_OR_RETURN(const TrainOptions options,
                              OptionsFor(family, flags.training.options));
    for (size_t k = 0; k < folds.size(); ++k) {
      ProgressBar bar(absl::StrCat(family, ", fold ", k + 1, " of ", folds.size()));
      Callbacks callbacks = bar.Follow();
      callbacks.note = [&](const std::string& note) {
        bar.Clear();
        if (said.insert(note).second) Say(note);
      };

      FARPOINT_ASSIGN_OR_RETURN(const FoldResult result,
                                TestOnFold(data, folds[k], options, callbacks));
      for (const auto& [name, value] : NamedScores(data.schema, result.scores)) {
        if (name != "rows") results[family][name].push_back(value);
      }
      results[family]["training_seconds"].push_back(result.training_seconds);
      results[family]["microseconds_per_row"].push_back(1e6 * result.seconds_per_row);
    }
  }
  std::cout << (flags.json ? results.dump(2) + "\n" : Table(results));
  if (!flags.json) Say(absl::StrCat("means over ", folds.size(), " folds, ± their standard error"));
  return Exit::kDone;
}

}  // namespace

Command DeclareCompare(CLI::App& app) {
  const auto flags = std::make_shared<CompareFlags>();
  DeclareTrainingFlags(app, flags->training);
  for (const char* other : {"--family", "--false-alarm-rate"})
    app.remove_option(app.get_option(other));
  app.add_option("--family", flags->families, "The families to try (default: ddgp,dvmgp,svgp)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
  app.add_option("--folds", flags->folds, "Parts to test on in turn (default: 5)")
      ->check(CLI::Range(2, 100).description(""))
      ->type_name("N");
  app.add_flag("--json", flags->json, "Print each fold's scores as JSON");
  return [flags] { return RunCompare(*flags); };
}

}  // namespace farpoint::cli
