#include "cli/test_run.h"

#include "cli/common_flags.h"

namespace farpoint::cli {

void TestFlags::Declare(CLI::App& app, const std::string& about_data) {
  app.add_option("MODEL", model, "A model file")->required()->type_name("");
  DeclareDataArgument(app, data, about_data);
  app.add_option("--labels", read.labels, "The targets of a .npy file's rows, or of IDX images")
      ->type_name("FILE")
      ->group("More options");
  DeclareDecimalFlag(app, read.decimal);
  DeclareDateOrderFlag(app, read.date_order);
  DeclareThreadsFlag(app, threads);
}

void TestFlags::DeclareOod(CLI::App& app) {
  app.add_option("--ood", ood, "Unfamiliar rows that the flag should catch; may be repeated")
      ->allow_extra_args(false)
      ->type_name("DATA");
}

std::vector<std::string> TestFlags::DataFiles() const {
  std::vector<std::string> files = ood;
  files.insert(files.end(), data.begin(), data.end());
  files.push_back(read.labels);
  return files;
}

absl::StatusOr<TestRun> RunTest(const TestFlags& flags, const PredictOptions& options) {
  TestRun run;
  FARPOINT_ASSIGN_OR_RETURN(run.predictor, Predictor::Load(flags.model));
  ThreadPool pool(flags.threads);
  std::vector<std::string> notes;
  ReadOptions read = flags.read;
  if (run.predictor->schema().has_image()) read.keep = {"file"};
  if (!flags.data_column.empty()) read.keep.push_back(flags.data_column);
  FARPOINT_ASSIGN_OR_RETURN(run.test,
                            AnswerFile(*run.predictor, flags.data, read, options, &pool, notes));
  read.targets = ReadOptions::Targets::kIgnored;
  read.labels.clear();
  if (!flags.data_column.empty()) read.keep.pop_back();
  for (const std::string& path : flags.ood) {
    FARPOINT_ASSIGN_OR_RETURN(run.unfamiliar.emplace_back(),
                              AnswerFile(*run.predictor, path, read, options, &pool, notes));
  }
  for (const std::string& note : notes) Say(note);
  return run;
}

}  // namespace farpoint::cli
