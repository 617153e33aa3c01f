#include "data/read/row_reader.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/option_name.h"
#include "data/formats/image/image_reader.h"
#include "data/read/line_reader.h"
#include "data/read/table_reader.h"
#include "data/table/column_options.h"
#include "data/table/feature_parser.h"

namespace farpoint {
namespace {

// The columns of a table that become one Rows.
struct Selection {
  // Gives the row's error, if it has one.
  std::string Append(const Record& record, DecimalMark mark, Rows& rows) const {
    rows.width = columns.size();
    std::string error = columns.empty() ? "" : record.error;
    for (size_t i = 0; i < columns.size(); ++i) {
      const absl::StatusOr<double> value = parsers[i].FromCell(record.cells[columns[i]], mark);
      rows.values.push_back(value.ok() && record.error.empty() ? *value : kMissing);
      if (!value.ok() && error.empty()) error = std::string{value.status().message()};
    }
    return error;
  }

  std::vector<size_t> columns;
  std::vector<FeatureParser> parsers;
};

class TableRows : public RowReader {
 public:
  TableRows(TableReader table, bool live) : table_(std::move(table)), live_(live) {
    name_ = table_.name();
  }

  absl::Status Select(const v1::Schema& schema, const ReadOptions& options) {
    for (const v1::Feature& feature : schema.features()) {
      table_.source().Expect(feature.name(), feature.may_be_missing());
    }
    for (const std::string& name : options.keep) table_.source().Expect(name, false);
    const std::vector<std::string> columns = table_.columns();
    const ColumnIndex index(columns);
    FARPOINT_RETURN_IF_ERROR(SelectInputs(schema, index, options.date_order));
    FARPOINT_RETURN_IF_ERROR(SelectTargets(schema, index, options.targets));
    if (options.keep_all) {
      kept_.resize(columns.size());
      std::iota(kept_.begin(), kept_.end(), 0);
    } else {
      FARPOINT_ASSIGN_OR_RETURN(kept_, index.Find(options.keep, name_));
    }
    for (const size_t column : kept_) {
      const bool is_label = column >= table_.source().columns().size();
      kept_columns_.push_back(columns[column]);
      kept_formats_.push_back(is_label ? "u" : table_.source().ArrowFormat(column));
      table_.SetUse(column, {.needed = !options.keep_all});
    }
    return CheckArrayWidth(schema);
  }

  absl::Status Read(size_t rows, Batch& batch) override {
    batch.inputs.width = inputs_.columns.size();
    while (batch.lines.size() < rows && !(live_ && batch.kept.bytes() > kMaxLineBytes)) {
      FARPOINT_ASSIGN_OR_RETURN(const Step step,
                                table_.Next(!live_ || batch.lines.empty(), record_));
      if (step != Step::kGot) break;
      Append(inputs_, batch.inputs);
      Append(targets_, batch.targets);
      for (const size_t column : kept_) {
        const Cell& cell = record_.cells[column];
        // JSON has no way to write infinity, except as text.
        const bool literal = cell.type != Cell::Type::kText && !std::isinf(cell.number);
        batch.kept.Add(cell.is_text() ? cell.text : std::string_view{cell.ToString()}, literal);
      }
      if (const RowOrigins::Source& origin = table_.source().origin();
          table_.several() &&
          (batch.sources.empty() || batch.sources.rbegin()->second.name != origin.name)) {
        batch.sources[batch.lines.size()] = origin;
      }
      batch.lines.push_back(record_.line);
    }
    return absl::OkStatus();
  }

  std::vector<std::string> Notes() const override {
    std::vector<std::string> notes = table_.Notes();
    if (!width_note_.empty()) notes.push_back(width_note_);
    return notes;
  }

 private:
  // The order of dates is the user's, or else the model's, or else that of the table's first rows.
  absl::Status SelectInputs(const v1::Schema& schema, const ColumnIndex& index,
                            v1::DateOrder given_order) {
    FARPOINT_ASSIGN_OR_RETURN(inputs_.columns, index.Find(FeatureNames(schema), name_));
    for (int j = 0; j < schema.features_size(); ++j) {
      v1::Feature feature = schema.features(j);
      const size_t column = inputs_.columns[j];
      if (given_order || !feature.date_order()) {
        feature.set_date_order(given_order ? given_order : table_.source().date_order(column));
      }
      inputs_.parsers.emplace_back(feature, schema);
      table_.SetUse(
          column, {true, feature.may_be_missing(), ColumnKindOf(feature) != ColumnKind::kCategory});
    }
    return absl::OkStatus();
  }

  absl::Status SelectTargets(const v1::Schema& schema, const ColumnIndex& index,
                             ReadOptions::Targets wanted) {
    for (const std::string& name : schema.targets()) {  // Even where the targets go unread.
      const std::vector<size_t> found = index.Candidates(name);
      if (found.size() == 1) table_.SetUse(found[0], {.numbers = schema.classes().empty()});
    }
    if (wanted == ReadOptions::Targets::kIgnored) return absl::OkStatus();
    std::vector<std::string> names = FeatureNames(schema);
    names.insert(names.end(), schema.targets().begin(), schema.targets().end());
    const absl::StatusOr<std::vector<size_t>> found = index.Find(names, name_);
    const bool required = wanted == ReadOptions::Targets::kRequired;
    if (absl::IsNotFound(found.status()) && !required) return absl::OkStatus();
    if (absl::IsNotFound(found.status()) && table_.source().is_array()) {
      return Invalid(name_, " has no targets; give them in another .npy file with ",
                     OptionName("labels"));
    }
    FARPOINT_RETURN_IF_ERROR(found.status());
    targets_ = {{found->end() - schema.targets_size(), found->end()}, TargetParsers(schema)};
    for (const size_t column : targets_.columns) table_.SetUse(column, {.needed = required});
    return absl::OkStatus();
  }

  // An array's columns have no names of their own, so a wider one is likely of another kind.
  absl::Status CheckArrayWidth(const v1::Schema& schema) {
    const TableSource& source = table_.source();
    const size_t width = source.columns().size();
    if (!source.is_array() || width <= RowWidth(schema) ||
        std::ranges::count(schema.targets(), source.columns().back()) > 0) {
      return absl::OkStatus();
    }
    const std::string fact =
        absl::StrCat("has ", width, " columns, but the model takes ", RowWidth(schema));
    if (schema.embedding() && RowWidth(schema) == inputs_.columns.back() + 1) {
      return Invalid(name_, " ", fact);
    }
    width_note_ = "the array " + fact;
    return absl::OkStatus();
  }

  void Append(const Selection& selection, Rows& rows) const {
    const TableSource& source = table_.source();
    const std::string error = selection.Append(record_, source.decimal_mark(), rows);
    if (error.empty()) return;
    const RowOrigins::Source& origin = source.origin();
    const std::string place = table_.several()
                                  ? origin.Place(record_.line)
                                  : absl::StrCat(origin.has_lines ? "line " : "row ", record_.line);
    rows.errors[rows.size() - 1] =
        absl::StrCat(IsUtf8(place) ? place : Quote(place, 1000), ": ", error);
  }

  TableReader table_;
  bool live_;
  Selection inputs_, targets_;
  std::vector<size_t> kept_;
  std::string width_note_;
  Record record_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowReader>> RowReader::Open(const Paths& paths,
                                                           const v1::Schema& schema,
                                                           const ReadOptions& options) {
  if (schema.has_image()) return OpenImageRows(paths, schema, options);
  SourceOptions source{
      {FeatureNames(schema), true}, options.decimal, UsualDecimal(schema), options.live};
  FARPOINT_ASSIGN_OR_RETURN(
      TableReader table,
      TableReader::Open(paths, source,
                        {options.labels, {schema.targets().begin(), schema.targets().end()}}));
  auto reader = std::make_unique<TableRows>(std::move(table), options.live);
  FARPOINT_RETURN_IF_ERROR(
      reader->Select(options.allow_missing ? AllowingMissing(schema) : schema, options));
  return reader;
}

}  // namespace farpoint
