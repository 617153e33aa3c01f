#include <filesystem>

#include "base/files.h"
#include "cli/test_run.h"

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
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(flags.test.model));
  FARPOINT_ASSIGN_OR_RETURN(const TestRequest request, flags.test.Request());
  const std::string title = std::filesystem::path(flags.test.model).stem();
  FARPOINT_ASSIGN_OR_RETURN(const std::string page, ReportPage(predictor, request, title, Say));
  FARPOINT_RETURN_IF_ERROR(WriteFileAtomically(flags.out, page, Access(inputs)));
  Say("wrote " + flags.out);
  return Exit::kDone;
}

}  // namespace

Command DeclareReport(CLI::App& app) {
  const auto flags = std::make_shared<ReportFlags>();
  app.add_option("--out", flags->out, "The page to write")->required()->type_name("REPORT.html");
  flags->test.DeclareRivals(app);
  flags->test.Declare(app, "Test rows, best with their targets; - is standard input");
  return [flags] { return Report(*flags); };
}

}  // namespace farpoint::cli
