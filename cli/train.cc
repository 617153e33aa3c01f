#include "train/train.h"

#include <csignal>
#include <iostream>
#include <mutex>

#include "base/files.h"
#include "cli/common_flags.h"
#include "cli/out_file.h"
#include "cli/progress_bar.h"
#include "cli/training_flags.h"
#include "cli/training_summary.h"
#include "farpoint/model_file.h"

namespace farpoint::cli {
namespace {

struct TrainFlags {
  TrainRequest training;
  std::string out, calibration, checkpoint, init;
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

// Every file that is read.
std::vector<std::string> Sources(const TrainFlags& flags) {
  std::vector<std::string> files = flags.training.data;
  files.insert(files.end(), {flags.training.options.columns.labels, flags.calibration,
                             flags.training.calibration_labels, flags.checkpoint});
  return files;
}

absl::StatusOr<Exit> RunTrain(const TrainFlags& flags) {
  if (const absl::Status usage = flags.training.Validate(); !usage.ok()) {
    return WrongUsage(absl::StrCat(usage.message()));
  }
  FARPOINT_RETURN_IF_ERROR(CheckWritable(flags.out, Sources(flags)));
  std::signal(SIGPIPE, SIG_IGN);  // A reader that has gone, as `head` does, must cost no model.
  TrainRequest request = flags.training;
  if (!flags.calibration.empty()) request.calibration = flags.calibration;
  if (!flags.init.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(request.init, LoadModel(flags.init));
  }
  const ColumnOptions& columns = request.options.columns;
  if (!request.images() && columns.targets.empty() && columns.labels.empty() && !request.init) {
    std::cout << "No --target was given, so this is a guard: it flags unfamiliar rows, and "
                 "predicts nothing."
              << std::endl;
  }

  const auto began = std::chrono::steady_clock::now();
  ProgressBar bar("training");
  Callbacks callbacks = bar.Follow();
  callbacks.checkpoint = flags.checkpoint;
  callbacks.sources = Access(Sources(flags));
  callbacks.sources.Add(Access(std::vector{flags.init}));
  callbacks.progress = [&](const Progress& progress) {
    static std::once_flag began_steps;  // Until then, a signal has nothing to save.
    std::call_once(began_steps, CatchSignals);
    bar.Show(progress);
    if (interrupted == 0) return true;
    callbacks.note(
        absl::StrCat("interrupted at step ", progress.step, "; saving the best model so far"));
    return false;
  };
  TableReport report;
  FARPOINT_ASSIGN_OR_RETURN(const Trained trained,
                            RunTraining(std::move(request), callbacks, &report));
  bar.Clear();
  FARPOINT_ASSIGN_OR_RETURN(const std::string previous,
                            WriteModel(trained.model, flags.out, flags.init, Sources(flags)));
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began;
  std::cout << ColumnTable(report, trained.model) << Summary(trained, spent.count()) << "Wrote "
            << flags.out << previous << ".\n";
  return Exit::kDone;
}

}  // namespace

Command DeclareTrain(CLI::App& app) {
  const auto flags = std::make_shared<TrainFlags>();
  DeclareTrainingFlags(app, flags->training);
  app.add_option("--out", flags->out, "The model file to write")->required()->type_name("FILE");
  const auto add_file = [&](const char* flag, std::string& path, const char* about,
                            const char* group) {
    return app.add_option(flag, path, about)->type_name("FILE")->group(group);
  };
  add_file("--checkpoint", flags->checkpoint, "Save progress here, and resume from it", "Training");
  add_file("--init", flags->init, "Start from this model", "Training");
  CLI::Option* calibration =
      add_file("--calibration", flags->calibration, "Calibrate on these rows instead", "The flag");
  add_file("--calibration-labels", flags->training.calibration_labels,
           "The classes of those images", "The flag")
      ->needs(calibration);
  return [flags] { return RunTrain(*flags); };
}

}  // namespace farpoint::cli
