#include "cli/common_flags.h"

#include "absl/strings/numbers.h"

namespace farpoint::cli {

CLI::Validator Fraction(bool with_ends) {
  return {[with_ends](const std::string& text) {
            double value = 0;
            const bool good = absl::SimpleAtod(text, &value) &&
                              (with_ends ? value >= 0 && value <= 1 : value > 0 && value < 1);
            return good ? "" : Quote(text) + " is not a fraction between 0 and 1, such as 0.05";
          },
          ""};
}

void DeclareDecimalFlag(CLI::App& app, std::optional<DecimalMark>& decimal) {
  app.add_option_function<std::string>(
         "--decimal",
         [&decimal](const std::string& mark) {
           decimal = mark == "comma" ? DecimalMark::kComma : DecimalMark::kPoint;
         },
         "The decimal mark, for a table whose numbers do not show it")
      ->check(CLI::IsMember({"point", "comma"}).description(""))
      ->type_name("point|comma")
      ->group("More options");
}

void DeclareThreadsFlag(CLI::App& app, int& threads) {
  threads = AvailableCores();
  app.add_option("--threads", threads, "Threads to use (default: one for each core)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N")
      ->group("More options");
}

void TestFlags::Declare(CLI::App& app, const std::string& about_data) {
  app.add_option("MODEL", model, "A model file")->required()->type_name("");
  app.add_option("DATA", data, about_data)->required()->type_name("");
  app.add_option("--labels", read.labels, "The classes of an IDX file's images")
      ->type_name("FILE")
      ->group("More options");
  DeclareDecimalFlag(app, read.decimal);
  DeclareThreadsFlag(app, threads);
}

void TestFlags::DeclareOod(CLI::App& app) {
  app.add_option("--ood", ood, "Unfamiliar rows that the flag should catch; may be repeated")
      ->allow_extra_args(false)
      ->type_name("DATA");
}

std::vector<std::string> TestFlags::DataFiles() const {
  std::vector<std::string> files = ood;
  files.insert(files.end(), {data, read.labels});
  return files;
}

absl::StatusOr<TestRun> RunTest(const TestFlags& flags, const PredictOptions& options) {
  TestRun run;
  FARPOINT_ASSIGN_OR_RETURN(run.predictor, Predictor::Load(flags.model));
  ThreadPool pool(flags.threads);
  std::vector<std::string> notes;
  ReadOptions read = flags.read;
  if (run.predictor->schema().has_image()) read.keep = {"file"};
  FARPOINT_ASSIGN_OR_RETURN(run.test,
                            AnswerFile(*run.predictor, flags.data, read, options, &pool, notes));
  read.targets = ReadOptions::Targets::kIgnored;
  read.labels.clear();
  for (const std::string& path : flags.ood) {
    FARPOINT_ASSIGN_OR_RETURN(run.unfamiliar.emplace_back(),
                              AnswerFile(*run.predictor, path, read, options, &pool, notes));
  }
  for (const std::string& note : notes) Say(note);
  return run;
}

}  // namespace farpoint::cli
