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

TestRequest TestFlags::Request() const {
  return {.data = data, .ood = {ood.begin(), ood.end()}, .read = read, .threads = threads};
}

absl::StatusOr<TestRun> RunTest(const TestFlags& flags, const PredictOptions& options) {
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(flags.model));
  return RunTest(predictor, flags.Request(), options, Say);
}

}  // namespace farpoint::cli
