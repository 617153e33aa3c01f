#include "jobs/filter.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <memory>
#include <utility>

#include "base/option_name.h"
#include "data/formats/parquet/parquet.h"
#include "data/table/subset.h"
#include "data/write/record_copier.h"
#include "data/write/table_writer.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

constexpr int kInputsBlamed = 3;

absl::StatusOr<OutputColumn> TakeColumn(std::vector<OutputColumn>& answers,
                                        const std::string& name) {
  const auto column = std::ranges::find(answers, name, &OutputColumn::name);
  if (column == answers.end()) return absl::InternalError("the answer lacks the column " + name);
  return std::move(*column);
}

// Blame costs more than a prediction, so only the flagged rows are asked again. A server would
// count them twice in its metrics, so it is asked for the blame of all rows at first.
absl::StatusOr<OutputColumn> BlameFor(const Answerer& model, PredictOptions options,
                                      const Batch& batch, const Indices& flagged,
                                      std::vector<OutputColumn>& answers) {
  if (model.served) return TakeColumn(answers, "ood_features");
  OutputColumn blame{"ood_features", OutputColumn::Kind::kText};
  blame.texts.resize(batch.inputs.size());
  if (flagged.empty()) return blame;
  Rows rows{batch.inputs.width};
  for (const size_t row : flagged)
    std::ranges::copy(batch.inputs[row], std::back_inserter(rows.values));
  options.explain = kInputsBlamed;
  FARPOINT_ASSIGN_OR_RETURN(std::vector<OutputColumn> again, model.answer(rows, options, {}));
  FARPOINT_ASSIGN_OR_RETURN(OutputColumn found, TakeColumn(again, "ood_features"));
  for (size_t i = 0; i < flagged.size(); ++i) blame.texts[flagged[i]] = std::move(found.texts[i]);
  return blame;
}

class FilterRun {
 public:
  FilterRun(const Answerer& model, const FilterRequest& request, const RowReader& reader,
            RecordCopier& passed, Destination& rejected)
      : model_(model),
        request_(request),
        reader_(reader),
        passed_(passed),
        rejected_(rejected),
        options_(request.options) {
    if (model.served && !request.rejected.empty()) options_.explain = kInputsBlamed;
  }

  absl::Status Add(const Batch& batch) {
    const size_t rows = batch.inputs.size();
    if (rows == 0) return passed_.Copy(batch.verbatim, {});
    FARPOINT_ASSIGN_OR_RETURN(std::vector<OutputColumn> answers,
                              model_.answer(batch.inputs, options_, batch.text));
    FARPOINT_ASSIGN_OR_RETURN(const OutputColumn is_ood, TakeColumn(answers, "is_ood"));
    FARPOINT_ASSIGN_OR_RETURN(OutputColumn error, TakeColumn(answers, "error"));
    std::vector<bool> left_out(rows);
    Indices flagged, bad;
    for (size_t row = 0; row < rows; ++row) {
      const std::string& why = error.texts[row];
      left_out[row] = !why.empty() || is_ood.numbers[row] != 0;
      if (left_out[row]) (why.empty() ? flagged : bad).push_back(row);
      if (counts.first_error.empty()) counts.first_error = why;
    }
    counts.flagged += flagged.size();
    counts.bad += bad.size();
    counts.passed += rows - flagged.size() - bad.size();
    FARPOINT_RETURN_IF_ERROR(passed_.Copy(batch.verbatim, left_out));
    if (request_.rejected.empty()) return absl::OkStatus();

    const Indices aside = Union(flagged, bad);
    std::vector<OutputColumn> reasons = Places(batch, aside);
    FARPOINT_ASSIGN_OR_RETURN(reasons.emplace_back(), TakeColumn(answers, "ood_score"));
    FARPOINT_ASSIGN_OR_RETURN(reasons.emplace_back(), TakeColumn(answers, "ood_p_value"));
    FARPOINT_ASSIGN_OR_RETURN(reasons.emplace_back(),
                              BlameFor(model_, options_, batch, flagged, answers));
    reasons.push_back(std::move(error));
    reasons.push_back(UnsplitRecords(batch, bad));
    return Reject(batch.kept, reasons, aside);
  }

  absl::Status Close() { return parquet_ ? parquet_->Close() : absl::OkStatus(); }

  Filtered counts;

 private:
  std::vector<OutputColumn> Places(const Batch& batch, const Indices& rows) const {
    std::vector<OutputColumn> places;
    if (reader_.parts().size() > 1) {
      places.push_back(
          {"file", OutputColumn::Kind::kText, {}, std::vector<std::string>(batch.lines.size())});
      for (const size_t row : rows)
        places[0].texts[row] = reader_.parts()[batch.verbatim.parts[row]].path;
    }
    places.push_back(
        {"line", OutputColumn::Kind::kCount, {batch.lines.begin(), batch.lines.end()}});
    return places;
  }

  // The cells of a row with too many, or with a stray quote, do not hold all of it.
  static OutputColumn UnsplitRecords(const Batch& batch, const Indices& bad) {
    OutputColumn records{
        "record", OutputColumn::Kind::kText, {}, std::vector<std::string>(batch.lines.size())};
    for (const size_t row : bad) {
      const std::string_view bytes = batch.verbatim.rows[row];
      if (batch.verbatim.split[row]) continue;
      const std::string line(bytes.substr(0, bytes.find_last_not_of("\r\n") + 1));
      records.texts[row] = IsUtf8(line) ? line : Quote(line, line.size());
    }
    return records;
  }

  absl::Status Reject(const Cells& kept, const std::vector<OutputColumn>& reasons,
                      const Indices& rows) {
    const OutputFormat format = FormatOfName(request_.rejected).value_or(OutputFormat::kCsv);
    if (format == OutputFormat::kParquet) {
      if (!parquet_) {
        FARPOINT_ASSIGN_OR_RETURN(parquet_, ParquetWriter::Open(rejected_.descriptor(), reader_));
      }
      return parquet_->Write(kept, reasons, rows);
    }
    std::string text;
    if (!writer_) text = writer_.emplace(format, reader_.kept_columns(), reasons).header();
    for (const size_t row : rows) writer_->AppendRow(kept, reasons, row, text);
    rejected_.Write(text);
    return rejected_.Flush();
  }

  const Answerer& model_;
  const FilterRequest& request_;
  const RowReader& reader_;
  RecordCopier& passed_;
  Destination& rejected_;
  PredictOptions options_;
  std::optional<TableWriter> writer_;
  std::unique_ptr<ParquetWriter> parquet_;
};

// Records are copied, not converted, so the name of `out` must not promise another format.
absl::Status CheckFormats(const RowReader& reader, const std::string& out) {
  const std::string& layout = reader.layout();
  if (layout.empty()) {
    return Invalid(reader.name(),
                   " is not CSV, JSON or Parquet, so its rows cannot be copied; use predict");
  }
  const OutputFormat format = layout == kParquetLayout ? OutputFormat::kParquet
                              : layout == kJsonLayout || layout == kJsonLinesLayout
                                  ? OutputFormat::kJsonLines
                                  : OutputFormat::kCsv;
  const std::optional<OutputFormat> named = FormatOfName(out);
  if (named.value_or(format == OutputFormat::kParquet ? OutputFormat::kCsv : format) == format &&
      !out.ends_with(".gz"))
    return absl::OkStatus();
  return Invalid("the rows of ", reader.name(),
                 " are passed on in their own format, uncompressed; give ", OptionName("out"),
                 " a name that ends in ",
                 format == OutputFormat::kCsv       ? ".csv"
                 : format == OutputFormat::kParquet ? ".parquet"
                 : layout == kJsonLayout            ? ".json"
                                                    : ".jsonl");
}

}  // namespace

absl::Status FilterRequest::Validate() const {
  namespace fs = std::filesystem;
  if (rejected.empty()) return absl::OkStatus();
  std::error_code unknown;
  const auto place = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path.empty() ? "-" : path, unknown), unknown);
  };
  if (place(out) == place(rejected)) {
    return Invalid(OptionName("out"), " and ", OptionName("rejected"), " need different files");
  }
  if (FormatOfName(rejected) || fs::path(rejected).extension().empty()) return absl::OkStatus();
  return Invalid(OptionName("rejected"),
                 " writes .csv, .jsonl or .parquet; choose one of those names");
}

absl::StatusOr<Filtered> Filter(const Answerer& model, const FilterRequest& request,
                                Destination& passed, Destination& rejected, const Note& note) {
  if (model.summary.calibration_rows() == 0) {
    return Invalid(
        "filter needs the flag, and this model has no calibration; give it one with calibrate");
  }
  const v1::Schema& schema = model.summary.schema();
  const ReadOptions read{.targets = ReadOptions::Targets::kIgnored,
                         .decimal = request.read.decimal,
                         .keep_all = !request.rejected.empty(),
                         .live = true,
                         .allow_missing = request.options.allow_missing,
                         .date_order = request.read.date_order,
                         .kept_numbers = ReadOptions::KeptNumbers::kWithPoint,
                         .verbatim = true,
                         .keep_text = model.served,
                         .id_columns = model.id_columns};
  FARPOINT_ASSIGN_OR_RETURN(const auto reader, RowReader::Open(request.data, schema, read));
  FARPOINT_RETURN_IF_ERROR(CheckFormats(*reader, request.out));
  FARPOINT_ASSIGN_OR_RETURN(RecordCopier copier, RecordCopier::Open(*reader, passed));
  FilterRun run(model, request, *reader, copier, rejected);
  const size_t batch_rows = BatchRows(schema, request.options, model.batch_rows);
  for (bool more = true; more;) {
    Batch batch;
    const absl::Status status = reader->Read(batch_rows, batch);
    FARPOINT_RETURN_IF_ERROR(run.Add(batch));
    FARPOINT_RETURN_IF_ERROR(status);
    more = batch.inputs.size() > 0;
  }
  for (const std::string& text : reader->Notes()) note(reader->name() + ": " + text);
  if (run.counts.rows() == 0) return Invalid(reader->name(), " has no rows");

  FARPOINT_RETURN_IF_ERROR(copier.Close());
  FARPOINT_RETURN_IF_ERROR(run.Close());
  FARPOINT_RETURN_IF_ERROR(passed.Sync());
  if (!request.rejected.empty()) FARPOINT_RETURN_IF_ERROR(rejected.Commit());
  FARPOINT_RETURN_IF_ERROR(passed.Commit());
  return run.counts;
}

}  // namespace farpoint
