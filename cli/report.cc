#include "model/report/report.h"

#include <filesystem>

#include "cli/test_run.h"
#include "model/base/files.h"

namespace farpoint::cli {
namespace {

struct ReportFlags {
  TestFlags test;
  std::string out;
};

absl::StatusOr<Exit> Report(const ReportFlags& flags) {
  std::vector<std::string> inputs = flags.test.DataFiles();
  inputs.push_back(flags.test.model);
  FARPOINT_RETURN_IF_ERROR(CheckWritable(flags.out, inputs));
  FARPOINT_ASSIGN_OR_RETURN(const TestRun run, RunTest(flags.test, {.detail = true}));
  const std::string title = std::filesystem::path(flags.test.model).stem();
  FARPOINT_ASSIGN_OR_RETURN(const std::string page,
                            RenderReport(title, *run.predictor, run.test, run.unfamiliar));
  FARPOINT_RETURN_IF_ERROR(WriteFileAtomically(flags.out, page));
  Say("wrote " + flags.out);
  return Exit::kDone;
}

}  // namespace

Command DeclareReport(CLI::App& app) {
  const auto flags = std::make_shared<ReportFlags>();
  app.add_option("--out", flags->out, "The page to write")->required()->type_name("REPORT.html");
  flags->test.DeclareOod(app);
  flags->test.Declare(app, "Test rows, best with their targets; - is standard input");
  return [flags] { return Report(*flags); };
}

}  // namespace farpoint::cli
