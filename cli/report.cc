#include "model/report/report.h"

#include <filesystem>

#include "cli/test_run.h"
#include "cli/training_rows.h"
#include "farpoint/model_file.h"
#include "model/base/files.h"
#include "model/report/drift_check.h"
#include "model/report/drift_section.h"

namespace farpoint::cli {
namespace {

struct ReportFlags {
  TestFlags test;
  std::string out, by;
};

absl::StatusOr<Exit> Report(ReportFlags flags) {
  std::vector<std::string> inputs = flags.test.DataFiles();
  inputs.push_back(flags.test.model);
  FARPOINT_RETURN_IF_ERROR(CheckWritable(flags.out, inputs));
  FARPOINT_ASSIGN_OR_RETURN(const v1::Model model, LoadModel(flags.test.model));
  const v1::Schema& schema = model.schema();
  const Grouping grouping(flags.by.empty() ? DefaultTimeColumn(schema) : flags.by, schema,
                          flags.test.read.date_order);
  flags.test.read.keep = KeptForDrift(schema, Grouping());
  flags.test.data_column = grouping.column();
  flags.test.read.allow_missing = true;  // To count the gaps that the model refuses.
  FARPOINT_ASSIGN_OR_RETURN(const TestRun run, RunTest(flags.test, {.detail = true}));
  const ReportOptions options{.title = std::filesystem::path(flags.test.model).stem(),
                              .warning = WarnOfTrainingRows(run),
                              .by = flags.by,
                              .date_order = flags.test.read.date_order};
  FARPOINT_ASSIGN_OR_RETURN(const std::string page,
                            RenderReport(options, *run.predictor, run.test, run.unfamiliar));
  FARPOINT_RETURN_IF_ERROR(WriteFileAtomically(flags.out, page));
  Say("wrote " + flags.out);
  return Exit::kDone;
}

}  // namespace

Command DeclareReport(CLI::App& app) {
  const auto flags = std::make_shared<ReportFlags>();
  app.add_option("--out", flags->out, "The page to write")->required()->type_name("REPORT.html");
  app.add_option("--by", flags->by, "Judge drift for each value, or each hour, day, week or month")
      ->type_name("COLUMN[:PERIOD]");
  flags->test.DeclareOod(app);
  flags->test.Declare(app, "Test rows, best with their targets; - is standard input");
  return [flags] { return Report(*flags); };
}

}  // namespace farpoint::cli
