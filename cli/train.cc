#include "model/train/train.h"

#include <cmath>
#include <csignal>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/common_flags.h"
#include "cli/progress_bar.h"
#include "cli/text_table.h"
#include "cli/training_flags.h"
#include "farpoint/model_file.h"
#include "model/base/files.h"
#include "model/store/shapes.h"
#include "model/store/summary.h"
#include "model/train/warm_start.h"

namespace farpoint::cli {
namespace {

struct TrainFlags {
  TrainingFlags training;
  std::string out, calibration, calibration_labels, checkpoint, init;
};

volatile std::sig_atomic_t interrupted = 0;

// The first Ctrl-C or SIGTERM ends training with the best model so far; a second ends the program.
void CatchSignals() {
  for (const int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, [](int caught) {
      interrupted = 1;
      std::signal(caught, SIG_DFL);
    });
  }
}

absl::Status CheckOutputs(const TrainFlags& flags) {
  std::vector<std::string> others = flags.training.DataFiles();
  others.insert(others.end(), {flags.calibration, flags.calibration_labels, flags.checkpoint});
  FARPOINT_RETURN_IF_ERROR(CheckWritable(flags.out, others));
  return flags.checkpoint.empty() ? absl::OkStatus() : CheckWritable(flags.checkpoint);
}

absl::StatusOr<TrainJob> ReadJob(const TrainFlags& flags) {
  TrainJob job{.options = flags.training.options};
  if (!flags.init.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(job.init, LoadModel(flags.init));
  }
  TrainingFlags training = flags.training;
  if (job.init) InheritColumns(job.init->schema(), training.columns);
  FARPOINT_ASSIGN_OR_RETURN(job.data, training.Read());
  if (!flags.calibration.empty()) {
    const ReadOptions read{.labels = flags.calibration_labels,
                           .decimal = flags.training.columns.decimal,
                           .date_order = flags.training.columns.date_order};
    FARPOINT_ASSIGN_OR_RETURN(job.calibration,
                              ReadDataset(flags.calibration, job.data.schema, read));
  }
  return job;
}

std::string Summary(const Trained& trained, double seconds) {
  const v1::Model& model = trained.model;
  const v1::Training& training = model.training();
  std::vector<std::vector<std::string>> lines;
  const std::string fitted = Count(training.rows(), "row") + " in " + Duration(seconds);
  if (model.stages().empty()) {
    lines = {{"model", "a guard: the flag alone"}, {"fit", fitted}};
  } else {
    const int points = FirstLayer(*model.stages().rbegin()).inducing_points().rows();
    lines = {
        {"model", absl::StrCat(model.family(), ", ", Count(training.options().layers(), "layer"),
                               ", ", Count(points, "inducing point"))},
        {"fit",
         absl::StrFormat("%s; kept step %d of %d, ELBO %.4g a row", fitted, training.kept().step(),
                         training.curve().rbegin()->step(), training.kept().elbo())}};
  }
  for (const v1::Choice& choice : training.choices())
    lines.push_back({choice.part(), Describe(choice)});
  std::vector<std::string> scores;
  for (const auto& [name, value] : NamedScores(model.schema(), trained.held_out)) {
    // These rows set the intervals and the flag, so they cannot judge them.
    if (name == "rows" || name == "coverage" || name == "flagged_rate" || std::isnan(value)) {
      continue;
    }
    scores.push_back(absl::StrFormat("%s %.4g", name, value));
  }
  if (!scores.empty()) lines.push_back({"held out", absl::StrJoin(scores, ", ")});
  lines.push_back(
      {"flag", model.has_calibration()
                   ? absl::StrFormat("false-alarm rate %.3g%%, calibrated on %s",
                                     100 * model.calibration().false_alarm_rate(),
                                     Count(model.calibration().ood_scores_size(), "row"))
                   : "not calibrated, as no rows were held out; see farpoint calibrate"});
  return TextTable(lines, 2);
}

absl::StatusOr<Exit> RunTrain(const TrainFlags& flags) {
  if (const absl::Status usage = flags.training.Validate(); !usage.ok()) {
    return WrongUsage(absl::StrCat(usage.message()));
  }
  FARPOINT_RETURN_IF_ERROR(CheckOutputs(flags));
  std::signal(SIGPIPE, SIG_IGN);  // A reader that has gone, as `head` does, must cost no model.
  FARPOINT_ASSIGN_OR_RETURN(TrainJob job, ReadJob(flags));
  TuneAllocatorForTraining();

  const auto began = std::chrono::steady_clock::now();
  ProgressBar bar("training");
  Callbacks callbacks{.checkpoint = flags.checkpoint};
  callbacks.note = [&](const std::string& note) {
    bar.Clear();
    Say(note);
  };
  callbacks.progress = [&](const Progress& progress) {
    bar.Show(progress);
    if (interrupted == 0) return true;
    callbacks.note(
        absl::StrCat("interrupted at step ", progress.step, "; saving the best model so far"));
    return false;
  };
  CatchSignals();
  FARPOINT_ASSIGN_OR_RETURN(const Trained trained, Train(std::move(job), callbacks));
  bar.Clear();
  FARPOINT_RETURN_IF_ERROR(SaveModel(trained.model, flags.out));
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began;
  std::cout << Summary(trained, spent.count()) << "Wrote " << flags.out << ".\n";
  return Exit::kDone;
}

}  // namespace

Command DeclareTrain(CLI::App& app) {
  const auto flags = std::make_shared<TrainFlags>();
  TrainOptions& options = flags->training.options;
  flags->training.Declare(app);
  app.add_option("--out", flags->out, "The model file to write")->required()->type_name("FILE");
  app.add_option("--family", options.family,
                 absl::StrJoin(FamilyNames(), ", ") + " (default: ddgp, or distdcgp for images)")
      ->type_name("NAME");
  app.add_option("--false-alarm-rate", options.false_alarm_rate,
                 "The share of ordinary rows to flag (default: 0.01)")
      ->check(Fraction())
      ->type_name("X");
  const auto add_file = [&](const char* flag, std::string& path, const char* about,
                            const char* group) {
    return app.add_option(flag, path, about)->type_name("FILE")->group(group);
  };
  add_file("--checkpoint", flags->checkpoint, "Save progress here, and resume from it", "Training");
  add_file("--init", flags->init, "Start from this model", "Training");
  CLI::Option* calibration =
      add_file("--calibration", flags->calibration, "Calibrate on these rows instead", "The flag");
  add_file("--calibration-labels", flags->calibration_labels, "The classes of those images",
           "The flag")
      ->needs(calibration);
  return [flags] { return RunTrain(*flags); };
}

}  // namespace farpoint::cli
