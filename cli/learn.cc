#include <cmath>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <memory>
#include <utility>

#include "base/figure.h"
#include "base/files.h"
#include "cli/common_flags.h"
#include "cli/out_file.h"
#include "cli/progress_bar.h"
#include "cli/score_words.h"
#include "cli/text_table.h"
#include "farpoint/model_file.h"
#include "jobs/learning.h"

namespace farpoint::cli {
namespace {

struct LearnFlags : LearningRequest {
  std::string model, out;
};

std::string BeforeAndAfter(const Learned& learned) {
  Lines lines = {{"", "", "before", "after"}};
  std::string last;
  for (const Learned::ScoreChange& change : learned.Changes()) {
    const std::string title =
        Count(change.rows, change.kind == "faults" ? "fault" : (change.kind + " row").c_str()) +
        (change.learned ? ", all learned" : ", held out");
    lines.push_back({std::exchange(last, title) == title ? "" : title, ScoreLabel(change.score),
                     Figure(change.before), Figure(change.after), ScoreMeaning(change.score)});
  }
  return TextTable(lines, 2, lines[0].size());
}

absl::StatusOr<Exit> RunLearn(const LearnFlags& flags) {
  if (flags.data.empty() && flags.faults.empty()) {
    return WrongUsage("give rows to learn, or --faults; see farpoint learn --help");
  }
  std::vector<std::string> inputs = flags.data;
  inputs.insert(inputs.end(), flags.faults.begin(), flags.faults.end());
  inputs.push_back(flags.read.labels);
  FARPOINT_RETURN_IF_ERROR(CheckWritable(flags.out, inputs));
  std::signal(SIGPIPE, SIG_IGN);
  FARPOINT_ASSIGN_OR_RETURN(v1::Model model, LoadModel(flags.model));

  ProgressBar bar("learning");
  FARPOINT_ASSIGN_OR_RETURN(const Learned learned,
                            RunLearning(std::move(model), flags, bar.Follow()));
  bar.Clear();
  FARPOINT_ASSIGN_OR_RETURN(const std::string previous,
                            WriteModel(learned.model, flags.out, flags.model, inputs));
  std::cout << BeforeAndAfter(learned) << "Wrote " << flags.out << previous << ".\n";
  return Exit::kDone;
}

}  // namespace

Command DeclareLearn(CLI::App& app) {
  const auto flags = std::make_shared<LearnFlags>();
  app.add_option("MODEL", flags->model, "A model file")->required()->type_name("");
  DeclareDataArgument(app, flags->data, "New rows with their targets; for a guard, ordinary rows");
  app.get_option("DATA")->required(false);
  app.add_option("--faults", static_cast<std::vector<std::string>&>(flags->faults),
                 "Rows confirmed as faults, whose like should score higher")
      ->allow_extra_args(false)
      ->type_name("DATA");
  app.add_option("--out", flags->out, "The model file to write")->required()->type_name("FILE");
  DeclareLabelFlags(app, flags->read);
  app.option_defaults()->group("More options");
  app.add_option("--group", flags->group, "Rows that share a value are held out together")
      ->type_name("COLUMN");
  app.add_flag("--keep-wild", flags->keep_wild, "Learn wild rows (outliers) too");
  DeclareTrustLabelsFlag(app, flags->trust_labels);
  DeclareDecimalFlag(app, flags->read.decimal);
  DeclareDateOrderFlag(app, flags->read.date_order);
  DeclareThreadsFlag(app, flags->threads);
  return [flags] { return RunLearn(*flags); };
}

}  // namespace farpoint::cli
