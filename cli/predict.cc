#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "cli/answerer.h"
#include "cli/common_flags.h"
#include "cli/connection_flags.h"
#include "cli/out_file.h"
#include "data/formats/parquet/parquet.h"
#include "data/write/table_writer.h"
#include "farpoint/predictor.h"
#include "model/calibration/window.h"
#include "model/explain/similar.h"
#include "model/store/shapes.h"

namespace farpoint::cli {
namespace {

using Columns = std::vector<OutputColumn>;

struct PredictFlags {
  std::string model, out, format, only, id;
  Paths data;
  ReadOptions read{.targets = ReadOptions::Targets::kIgnored,
                   .live = true,
                   .kept_numbers = ReadOptions::KeptNumbers::kWithPoint};
  PredictOptions options;
  std::map<std::string, std::string> spellings;  // As typed, of columns such as quantile_0.1.
  std::optional<double> fail_on_ood;
  int threads = 1, window = 0;
  ClientOptions client;
};

// By --format, or else by the extension of --out.
absl::StatusOr<OutputFormat> FormatOf(const PredictFlags& flags) {
  const std::optional<OutputFormat> implied = FormatOfName(flags.out);
  const OutputFormat asked =
      flags.format == "jsonl" ? OutputFormat::kJsonLines : OutputFormat::kCsv;
  if (implied && !flags.format.empty() && implied != asked) {
    return Invalid("--format ", flags.format, " does not suit the name ", flags.out);
  }
  const std::string extension = std::filesystem::path(flags.out).extension();
  if (!implied && flags.format.empty() && !extension.empty()) {
    return Invalid("--out writes .csv, .jsonl or .parquet, not ", extension,
                   "; choose one of those names, or give --format");
  }
  return implied.value_or(asked);
}

// A list of numbers, each of which adds a column whose name is `stem` and the number as typed.
CLI::Option* DeclareLevels(CLI::App& app, const char* flag, const std::string& stem,
                           std::vector<double>& levels, PredictFlags& flags) {
  const auto set = [flag, stem, &levels, &flags](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      if (!absl::SimpleAtod(text, &levels.emplace_back())) {
        throw CLI::ValidationError(flag, Quote(text) + " is not a number");
      }
      flags.spellings[stem + FormatNumber(levels.back())] = stem + std::string(Trim(text));
    }
  };
  return app.add_option_function<std::vector<std::string>>(flag, set)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("X,...");
}

void Respell(const std::map<std::string, std::string>& spellings, Columns& columns) {
  for (OutputColumn& column : columns) {
    for (const auto& [usual, typed] : spellings) {
      if (column.name != usual && !column.name.starts_with(usual + "_")) continue;
      column.name.replace(0, usual.size(), typed);
      break;
    }
  }
}

// Prints batches of answers, and counts them.
class Output {
 public:
  Output(const PredictFlags& flags, OutputFormat format, Destination& destination,
         const RowReader& reader, ThreadPool& pool)
      : flags_(flags),
        format_(format),
        destination_(destination),
        reader_(reader),
        pool_(pool),
        texts_(pool.threads()) {}

  absl::Status Print(const Cells& kept, const Columns& columns) {
    const auto is_ood = std::ranges::find(columns, "is_ood", &OutputColumn::name);
    const auto error = std::ranges::find(columns, "error", &OutputColumn::name);
    if (is_ood == columns.end() || error == columns.end()) {
      return absl::InternalError("the answer lacks the column is_ood or error");
    }
    const size_t rows = error->texts.size();
    std::vector<size_t> chosen;
    for (size_t row = 0; row < rows; ++row) {
      if (flags_.only.empty() || (flags_.only == "ood") == (is_ood->numbers[row] == 1)) {
        chosen.push_back(row);
      }
    }
    if (format_ == OutputFormat::kParquet) {
      FARPOINT_RETURN_IF_ERROR(WriteParquet(kept, columns, chosen));
    } else {
      WriteText(kept, columns, chosen);
    }

    rows_ += rows;
    flagged_ += std::ranges::count(is_ood->numbers, 1);
    for (const std::string& why : error->texts) {
      if (!why.empty() && bad_++ == 0) first_error_ = why;
    }
    return destination_.Flush();
  }

  absl::StatusOr<Exit> Conclude() const {
    for (const std::string& note : reader_.Notes()) Say(reader_.name() + ": " + note);
    if (rows_ == 0) return Invalid(reader_.name(), " has no rows");
    if (parquet_) FARPOINT_RETURN_IF_ERROR(parquet_->Close());
    FARPOINT_RETURN_IF_ERROR(destination_.Commit());
    if (bad_ > 0) {
      Say(absl::StrCat(reader_.name(), ": ", bad_, " of ", Count(rows_, "row"),
                       " could not be answered; see ", first_error_));
    }
    if (bad_ == rows_) return Exit::kFailed;
    const double share = static_cast<double>(flagged_) / rows_;
    if (!flags_.fail_on_ood || share <= *flags_.fail_on_ood) return Exit::kDone;
    Say(absl::StrFormat("flagged %d of %s (%.3g%%), more than --fail-on-ood %g allows", flagged_,
                        Count(rows_, "row"), 100 * share, *flags_.fail_on_ood));
    return Exit::kTripped;
  }

 private:
  void WriteText(const Cells& kept, const Columns& columns, const std::vector<size_t>& rows) {
    if (!writer_) {
      writer_.emplace(format_, reader_.kept_columns(), columns);
      destination_.Write(writer_->header());
    }
    const size_t parts = texts_.size();
    pool_.Run(parts, [&](size_t part) {
      std::string text = std::move(texts_[part]);  // Side by side, they would share a cache line.
      text.clear();
      for (size_t i = rows.size() * part / parts; i < rows.size() * (part + 1) / parts; ++i) {
        writer_->AppendRow(kept, columns, rows[i], text);
      }
      texts_[part] = std::move(text);
    });
    for (const std::string& text : texts_) destination_.Write(text);
  }

  absl::Status WriteParquet(const Cells& kept, const Columns& columns,
                            const std::vector<size_t>& rows) {
    if (!parquet_) {
      FARPOINT_ASSIGN_OR_RETURN(parquet_, ParquetWriter::Open(destination_.descriptor(), reader_));
    }
    return parquet_->Write(kept, columns, rows);
  }

  const PredictFlags& flags_;
  OutputFormat format_;
  Destination& destination_;
  const RowReader& reader_;
  ThreadPool& pool_;
  std::optional<TableWriter> writer_;
  std::unique_ptr<ParquetWriter> parquet_;
  std::vector<std::string> texts_;
  size_t rows_ = 0, flagged_ = 0, bad_ = 0;
  std::string first_error_;
};

absl::StatusOr<Exit> Predict(const PredictFlags& flags) {
  const absl::StatusOr<OutputFormat> format = FormatOf(flags);
  if (!format.ok()) return WrongUsage(std::string{format.status().message()});
  Destination destination;
  std::vector<std::string> inputs = flags.data;
  inputs.insert(inputs.end(), {flags.model, flags.read.labels});
  FARPOINT_RETURN_IF_ERROR(OpenOut(flags.out, inputs, destination));
  ThreadPool pool(flags.threads);
  FARPOINT_ASSIGN_OR_RETURN(const Answerer model, OpenAnswerer(flags.model, flags.client, pool));
  if (model.summary.calibration_rows() == 0 && (!flags.only.empty() || flags.fail_on_ood)) {
    return WrongUsage(
        "--only and --fail-on-ood need the flag, and this model has no calibration; give it one "
        "with farpoint calibrate");
  }
  std::optional<Window> window;
  if (flags.window > 0) {
    FARPOINT_ASSIGN_OR_RETURN(
        window, Window::Create(model.summary, flags.window, flags.options.false_alarm_rate));
    if (const std::string warning = window->Warning(); !warning.empty()) Say(warning);
  }
  const v1::Schema& schema = model.summary.schema();
  ReadOptions reading = flags.read;
  reading.keep_text = model.served;
  reading.id_columns = flags.id.empty() ? model.id_columns : std::vector{flags.id};
  reading.allow_missing = flags.options.allow_missing;
  FARPOINT_ASSIGN_OR_RETURN(const auto reader, RowReader::Open(flags.data, schema, reading));
  const size_t batch_rows = BatchRows(schema, flags.options, model.batch_rows);

  Output output(flags, *format, destination, *reader, pool);
  while (true) {
    Batch batch;
    const absl::Status read = reader->Read(batch_rows, batch);
    if (batch.inputs.size() > 0) {
      if (!flags.id.empty() && batch.text.ids.empty()) {
        return Invalid("--id is ", Quote(flags.id), ", but ", reader->name(),
                       " has no such column");
      }
      FARPOINT_ASSIGN_OR_RETURN(Columns columns,
                                model.answer(batch.inputs, flags.options, batch.text));
      Respell(flags.spellings, columns);
      if (window) FARPOINT_RETURN_IF_ERROR(window->Extend(columns));
      FARPOINT_RETURN_IF_ERROR(output.Print(batch.kept, columns));
    }
    FARPOINT_RETURN_IF_ERROR(read);
    if (batch.inputs.size() == 0) return output.Conclude();
  }
}

}  // namespace

Command DeclarePredict(CLI::App& app) {
  const auto flags = std::make_shared<PredictFlags>();
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->type_name(type);
  };
  add("MODEL", flags->model, "", "A model file")->required();
  DeclareDataArgument(app, flags->data,
                      "CSV, JSON Lines, Parquet, .npy or images; - is standard input");
  add("--out", flags->out, "FILE", "Write to this .csv, .jsonl or .parquet file instead");
  app.add_option_function<std::vector<std::string>>(
         "--keep", [flags](const auto& names) { flags->read.KeepAsTyped(names); },
         "Input columns to copy to the output")
      ->type_name("COLUMN,...|all")
      ->delimiter(',')
      ->allow_extra_args(false);
  add("--explain", flags->options.explain, "N", "Name the N least familiar inputs of each row")
      ->check(CLI::Range(0, 4096).description(""));
  add("--why", flags->options.why, "N", "Give the N inputs that moved the prediction most")
      ->check(CLI::Range(0, 4096).description(""));
  DeclareLevels(app, "--quantiles", "quantile_", flags->options.quantiles, *flags)
      ->description("Add the target's quantiles at these levels, such as 0.1,0.9");
  DeclareLevels(app, "--above", "prob_above_", flags->options.above, *flags)
      ->description("Add the chance that the target exceeds each of these");
  DeclareCostFlags(app, flags->options);
  add("--window", flags->window, "N", "Add an alarm on the last N rows together")
      ->check(CLI::Range(1, Window::kMostRows).description(""));
  add("--only", flags->only, "ood|in", "Print only the flagged rows, or only the others")
      ->check(CLI::IsMember({"ood", "in"}).description(""));
  add("--fail-on-ood", flags->fail_on_ood, "FRACTION",
      "Exit with status 3 if more than this share of rows is flagged")
      ->check(Fraction(true));
  DeclareAllowMissingFlag(app, flags->options.allow_missing);
  DeclareConnectionFlags(app, flags->client);
  add("--id", flags->id, "COLUMN",
      "The rows' IDs, for the server's log (default: id, or the model's identifier)")
      ->needs("--server")
      ->group("Connection");

  app.option_defaults()->group("More options");
  add("--false-alarm-rate", flags->options.false_alarm_rate, "X",
      "The share of ordinary rows to flag (default: the model's)")
      ->check(Fraction());
  add("--interval-level", flags->options.interval_level, "X",
      "The share of targets in the interval or the set (default 0.95)")
      ->check(Fraction());
  add("--similar", flags->options.similar, "N", "Name the N nearest training rows")
      ->check(CLI::Range(0, SimilarRows::kMostRows).description(""));
  app.add_flag("--sets", flags->options.sets, "Add the set of classes that holds the true one");
  add("--format", flags->format, "csv|jsonl", "The output's format (default csv)")
      ->check(CLI::IsMember({"csv", "jsonl"}).description(""));
  app.add_flag("--detail", flags->options.detail, "Add columns for each logit and each layer");
  add("--labels", flags->read.labels, "FILE", "The targets of .npy rows or IDX images, for --keep");
  DeclareDecimalFlag(app, flags->read.decimal);
  DeclareDateOrderFlag(app, flags->read.date_order);
  DeclareThreadsFlag(app, flags->threads);
  return [flags] { return Predict(*flags); };
}

}  // namespace farpoint::cli
