#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/range.h"
#include "data/read/table_source.h"
#include "data/table/column_index.h"
#include "data/table/feature_parser.h"
#include "model/calibration/window.h"
#include "model/store/shapes.h"
#include "python/data.h"
#include "python/model.h"

namespace farpoint::python {
namespace {

// Reads a table in memory as the server reads a request.
class DecodedRows : public RowReader {
 public:
  DecodedRows(std::unique_ptr<TableSource> source, const v1::Schema& schema,
              const RowDecoder& decoder)
      : source_(std::move(source)), decoder_(decoder) {
    std::vector<std::string> columns = source_->columns();
    if (schema.has_image() || columns == FeatureNames(schema)) {
      for (size_t j = 0; j < columns.size(); ++j) positions_.push_back(j);
    } else {
      lists_ = decoder.AddItems(columns);
      positions_ = Checked(ColumnIndex(columns).Find(FeatureNames(schema), source_->origin().name));
    }
    for (const ListColumn& list : lists_) source_->Use(list.column);
    for (const size_t column : positions_) {
      if (column < source_->columns().size()) source_->Use(column);
    }
  }

  absl::Status Read(size_t count, Batch& batch) override {
    Rows& rows = batch.inputs;
    rows.width = positions_.size();
    for (size_t row = 0; row < count; ++row) {
      FARPOINT_ASSIGN_OR_RETURN(const Step step, source_->Next(true, record_));
      if (step != Step::kGot) break;
      rows.values.resize((row + 1) * rows.width);
      if (!record_.error.empty()) rows.errors[row] = record_.error;
      for (const ListColumn& list : lists_) {
        decoder_.SetList(rows, row, list.vector, record_.cells[list.column].ToString());
      }
      for (size_t j = 0; j < rows.width; ++j) {
        if (positions_[j] >= record_.cells.size()) continue;  // An item of a list.
        const Cell& cell = record_.cells[positions_[j]];
        cell.is_text() ? decoder_.SetText(rows, row, j, cell.text)
                       : decoder_.SetNumber(rows, row, j, cell.number);
      }
    }
    return absl::OkStatus();
  }

 private:
  std::unique_ptr<TableSource> source_;
  const RowDecoder& decoder_;
  std::vector<size_t> positions_;
  std::vector<ListColumn> lists_;
  Record record_;
};

// Batches of answers, column by column. A text is the index of its one copy in `texts`.
class Gathered {
 public:
  void Add(std::vector<OutputColumn> batch) {
    for (OutputColumn& column : batch) {
      for (const std::string& text : column.texts) {
        const double index =
            text.empty() ? 0 : indices_.try_emplace(text, texts_.size()).first->second;
        if (index == texts_.size()) texts_.push_back(text);
        column.numbers.push_back(index);
      }
      column.texts = {};
    }
    rows_ += batch[0].numbers.size();
    batches_.push_back(std::move(batch));
  }

  // The names, a letter for each kind, the columns end to end as doubles, and the texts.
  py::tuple ToPython() {
    py::list names, texts;
    std::string kinds;
    const size_t width = batches_[0].size();
    const py::bytearray values(nullptr, width * rows_ * sizeof(double));
    char* out = PyByteArray_AsString(values.ptr());
    for (size_t j = 0; j < width; ++j) {
      names.append(batches_[0][j].name);
      kinds += "ncft"[static_cast<int>(batches_[0][j].kind)];
      for (std::vector<OutputColumn>& batch : batches_) {
        const std::vector<double> numbers = std::move(batch[j].numbers);
        out = std::ranges::copy_n(reinterpret_cast<const char*>(numbers.data()),
                                  numbers.size() * sizeof(double), out)
                  .out;
      }
    }
    for (const std::string& text : texts_) texts.append(text);
    return py::make_tuple(py::tuple(names), kinds, values, texts);
  }

 private:
  std::vector<std::vector<OutputColumn>> batches_;
  std::vector<std::string> texts_ = {""};
  absl::flat_hash_map<std::string, size_t> indices_;
  size_t rows_ = 0;
};

PredictOptions PredictOptionsOf(const py::dict& options) {
  PredictOptions asked;
  Take(options, "false_alarm_rate", asked.false_alarm_rate);
  Take(options, "interval_level", asked.interval_level);
  Take(options, "detail", asked.detail);
  Take(options, "explain", asked.explain);
  Take(options, "allow_missing", asked.allow_missing);
  Take(options, "why", asked.why);
  Take(options, "similar", asked.similar);
  Take(options, "quantiles", asked.quantiles);
  Take(options, "above", asked.above);
  Take(options, "sets", asked.sets);
  TakeCosts(options, asked);
  return asked;
}

absl::StatusOr<Gathered> Answer(const Predictor& predictor, RowReader& reader,
                                const PredictOptions& options, std::optional<Window>& window,
                                int threads) {
  constexpr size_t kFewRows = 64;  // Threads take longer to start than these do to answer.
  const v1::Schema& schema = predictor.schema();
  const size_t batch_rows = BatchRows(schema, options, 2048 * threads);
  std::optional<ThreadPool> pool;
  Gathered gathered;
  while (true) {
    Batch batch;
    FARPOINT_RETURN_IF_ERROR(reader.Read(batch_rows, batch));
    if (!pool && batch.inputs.size() > kFewRows) pool.emplace(threads);
    FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                              predictor.Predict(batch.inputs, options, pool ? &*pool : nullptr));
    std::vector<OutputColumn> columns = ToColumns(schema, answers);
    if (window) FARPOINT_RETURN_IF_ERROR(window->Extend(columns));
    gathered.Add(std::move(columns));
    if (batch.inputs.size() < batch_rows) return gathered;
  }
}

}  // namespace

py::tuple Predict(const Model& model, const py::object& data, const py::dict& options) {
  const Predictor& predictor = *model.predictor;
  const PredictOptions asked = PredictOptionsOf(options);
  const int threads = ThreadsOf(options);
  std::optional<int> window_rows;
  Take(options, "window", window_rows);
  Check(CheckRange("window", window_rows, 1, Window::kMostRows));
  std::optional<Window> window;
  if (window_rows) {
    window = Checked(Window::Create(predictor.summary(), *window_rows, asked.false_alarm_rate));
    if (const std::string warning = window->Warning(); !warning.empty()) Tell(warning);
  }

  const Paths paths = PathsOf(data);
  ReadOptions read{.targets = ReadOptions::Targets::kIgnored, .allow_missing = asked.allow_missing};
  TakeSpelling(options, read.decimal, read.date_order);
  // Only a file's reader takes the user's word for how numbers and dates are spelt.
  const bool as_request = paths.in_memory && !read.decimal && !read.date_order;
  const std::unique_ptr<RowReader> reader =
      as_request ? std::make_unique<DecodedRows>(paths.in_memory(), predictor.schema(),
                                                 asked.allow_missing ? model.lenient : model.strict)
                 : Checked(RowReader::Open(paths, predictor.schema(), read));
  Gathered answers = Released([&] { return Answer(predictor, *reader, asked, window, threads); });
  for (const std::string& note : reader->Notes()) Tell(note);
  return answers.ToPython();
}

}  // namespace farpoint::python
