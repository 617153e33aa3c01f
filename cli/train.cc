#include "train/train.h"

#include <csignal>
#include <iostream>

#include "absl/strings/str_join.h"
#include "base/files.h"
#include "cli/common_flags.h"
#include "cli/progress_bar.h"
#include "cli/training_flags.h"
#include "cli/training_summary.h"
#include "farpoint/model_file.h"

namespace farpoint::cli {
namespace {

struct TrainFlags {
  TrainingFlags training;
  std::string out, calibration, calibration_labels, checkpoint, init;
  const CLI::Option* ood_score = nullptr;  // To tell its default from a choice.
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

absl::StatusOr<TrainJob> JobOf(const TrainFlags& flags, TableReport& report) {
  const TrainingFlags& training = flags.training;
  TrainingExtras extras{.calibration_labels = flags.calibration_labels,
                        .checkpoint = flags.checkpoint,
                        .chose_ood_score = !flags.ood_score->empty()};
  if (!flags.calibration.empty()) extras.calibration = flags.calibration;
  if (!flags.init.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(extras.init, LoadModel(flags.init));
  }
  const bool inherits_target = extras.init && !extras.init->schema().targets().empty();
  if (!training.images() && training.columns.targets.empty() && training.labels.empty() &&
      !inherits_target) {
    std::cout << "No --target was given, so this is a guard: it flags unfamiliar rows, and "
                 "predicts nothing."
              << std::endl;
  }
  return ReadJob(training, std::move(extras), Say, report);
}

absl::StatusOr<Exit> RunTrain(const TrainFlags& flags) {
  if (const absl::Status usage = flags.training.Validate(); !usage.ok()) {
    return WrongUsage(absl::StrCat(usage.message()));
  }
  FARPOINT_RETURN_IF_ERROR(CheckOutputs(flags));
  std::signal(SIGPIPE, SIG_IGN);  // A reader that has gone, as `head` does, must cost no model.
  TableReport report;
  FARPOINT_ASSIGN_OR_RETURN(TrainJob job, JobOf(flags, report));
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
  std::cout << ColumnTable(report, trained.model) << Summary(trained, spent.count()) << "Wrote "
            << flags.out << ".\n";
  return Exit::kDone;
}

}  // namespace

Command DeclareTrain(CLI::App& app) {
  const auto flags = std::make_shared<TrainFlags>();
  TrainOptions& options = flags->training.options;
  flags->training.Declare(app);
  flags->ood_score = app.get_option("--ood-score");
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
