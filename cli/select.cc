#include <memory>

#include "absl/strings/match.h"
#include "cli/common_flags.h"
#include "cli/out_file.h"
#include "data/write/table_writer.h"
#include "jobs/learning.h"

namespace farpoint::cli {
namespace {

struct SelectFlags {
  std::string model, out;
  Paths data;
  ReadOptions read{.targets = ReadOptions::Targets::kIgnored,
                   .keep_all = true,
                   .allow_missing = true,
                   .kept_numbers = ReadOptions::KeptNumbers::kAsInFirstFile};
  int rows = 0, threads = 1;
};

absl::StatusOr<Exit> RunSelect(const SelectFlags& flags) {
  for (const char* other : {".parquet", ".jsonl", ".ndjson"}) {
    if (absl::EndsWithIgnoreCase(flags.out, other))
      return WrongUsage("select writes CSV; end --out in .csv");
  }
  Destination destination;
  std::vector<std::string> inputs = flags.data;
  inputs.push_back(flags.model);
  FARPOINT_RETURN_IF_ERROR(OpenOut(flags.out, inputs, destination));
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(flags.model));
  FARPOINT_ASSIGN_OR_RETURN(const auto reader,
                            RowReader::Open(flags.data, predictor->schema(), flags.read));
  ThreadPool pool(flags.threads);
  FARPOINT_ASSIGN_OR_RETURN(const Selected selected,
                            SelectRows(*predictor, *reader, flags.rows, pool, Say));

  const TableWriter writer(OutputFormat::kCsv, reader->kept_columns(), {}, reader->separator());
  std::string text = writer.header();
  for (size_t i = 0; i < selected.rows.size(); ++i) writer.AppendRow(selected.kept, {}, i, text);
  destination.Write(text);
  FARPOINT_RETURN_IF_ERROR(destination.Commit());
  return Exit::kDone;
}

}  // namespace

Command DeclareSelect(CLI::App& app) {
  const auto flags = std::make_shared<SelectFlags>();
  app.add_option("MODEL", flags->model, "A model file")->required()->type_name("");
  DeclareDataArgument(app, flags->data, "The pool of rows without labels; - is standard input");
  app.add_option("--rows", flags->rows, "How many to choose")
      ->required()
      ->check(CLI::Range(size_t{1}, kMostSelected).description(""))
      ->type_name("N");
  app.add_option("--out", flags->out, "Write CSV to this file, not to standard output")
      ->type_name("FILE");
  DeclareDecimalFlag(app, flags->read.decimal);
  DeclareDateOrderFlag(app, flags->read.date_order);
  DeclareThreadsFlag(app, flags->threads);
  return [flags] { return RunSelect(*flags); };
}

}  // namespace farpoint::cli
