#include "data/read/row_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/option_name.h"
#include "data/formats/csv/csv_splitter.h"
#include "data/formats/image/image_reader.h"
#include "data/read/kept_cells.h"
#include "data/read/line_reader.h"
#include "data/read/table_reader.h"
#include "data/table/column_options.h"
#include "data/table/feature_parser.h"
#include "data/table/subset.h"
#include "data/table/vectors.h"
#include "data/table/weight_parser.h"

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

  // Notes how the row that was just appended spells its unseen categories.
  void KeepUnseen(const Record& record, const Rows& rows,
                  std::map<size_t, std::string>& texts) const {
    constexpr size_t kMaxBytes = 4096;
    for (size_t i = 0, at = rows.values.size() - columns.size(); i < columns.size(); ++i, ++at) {
      const Cell& cell = record.cells[columns[i]];
      // In a column of numbers this keeps a -1, whose text is never used.
      if (rows.values[at] == kUnseen && cell.text.size() <= kMaxBytes && IsUtf8(cell.text))
        texts[at] = cell.ToString();
    }
  }

  std::vector<size_t> columns;
  std::vector<FeatureParser> parsers;
};

class TableRows : public RowReader {
 public:
  TableRows(TableReader table, const v1::Schema& schema, const ReadOptions& options)
      : table_(std::move(table)), gaps_(schema), live_(options.live), verbatim_(options.verbatim) {
    parts_ = table_.parts();
    layout_ = table_.source().layout();
    name_ = table_.name();
    const char separator = table_.source().separator();
    if (separator != 0 && separator != kNoSeparator) separator_ = separator;
  }

  absl::Status Select(const v1::Schema& schema, const ReadOptions& options) {
    const std::vector<VectorFeature> vectors = VectorsAmong(FeatureNames(schema));
    ExpectColumns(schema, vectors, options.keep);
    std::vector<std::string> columns = table_.columns();
    width_ = columns.size();
    lists_ = AddItemsOfLists(vectors, columns);
    for (const ListColumn& list : lists_) table_.SetUse(list.column, {.needed = true});
    const ColumnIndex index(columns);
    FARPOINT_RETURN_IF_ERROR(SelectInputs(schema, index, options));
    FARPOINT_RETURN_IF_ERROR(SelectTargets(schema, index, options.targets));
    FARPOINT_RETURN_IF_ERROR(SelectKept(schema, columns, options));
    if (options.keep_text) SelectText(index, options.id_columns);
    return CheckArrayWidth(schema);
  }

  absl::Status Read(size_t rows, Batch& batch) override {
    batch.inputs.width = inputs_.columns.size();
    while (batch.lines.size() < rows &&
           !(live_ &&
             batch.kept.bytes() + batch.verbatim.before.bytes() + batch.verbatim.rows.bytes() >
                 kMaxLineBytes)) {
      FARPOINT_ASSIGN_OR_RETURN(const Step step,
                                table_.Next(!live_ || batch.lines.empty(), record_));
      if (verbatim_ && step != Step::kPending) Copy(step, batch.verbatim);
      if (step != Step::kGot) break;
      SpreadLists();
      Append(inputs_, batch.inputs);
      Append(targets_, batch.targets);
      if (weight_) AppendWeight(batch.targets);
      if (const RowOrigins::Source& origin = table_.source().origin();
          table_.several() &&
          (batch.sources.empty() || batch.sources.rbegin()->second.name != origin.name)) {
        batch.sources[batch.lines.size()] = origin;
      }
      for (const Kept& kept : kept_) Keep(kept, batch.kept);
      if (keep_text_) KeepText(batch);
      batch.lines.push_back(record_.line);
    }
    return absl::OkStatus();
  }

  std::vector<std::string> Notes() const override {
    std::vector<std::string> notes = table_.Notes();
    notes.insert(notes.end(), notes_.begin(), notes_.end());
    return notes;
  }

 private:
  struct Kept {
    size_t column;
    std::optional<ColumnKind> respelt_as;  // See ReadOptions::kept_numbers and kept_dates.
  };

  // See TableSource::Expect. A vector that comes as lists needs no columns for its items.
  void ExpectColumns(const v1::Schema& schema, const std::vector<VectorFeature>& vectors,
                     const std::vector<std::string>& kept) {
    std::vector<std::string> columns = table_.columns();
    std::vector<bool> in_list(schema.features_size());
    for (const ListColumn& list : AddItemsOfLists(vectors, columns)) {
      for (size_t i = 0; i < list.vector.items.size(); ++i) in_list[list.vector.first + i] = true;
    }
    for (int j = 0; j < schema.features_size(); ++j) {
      const v1::Feature& feature = schema.features(j);
      if (!in_list[j]) table_.source().Expect(feature.name(), feature.may_be_missing());
    }
    for (const std::string& name : kept) table_.source().Expect(name, false);
  }

  // The order of dates is the user's, or else the model's, or else that which the table shows.
  void SettleDateOrder(v1::DateOrder given, size_t column, v1::Feature& feature) const {
    if (given || !feature.date_order())
      feature.set_date_order(given ? given : table_.DateOrder(column));
  }

  absl::Status SelectInputs(const v1::Schema& schema, const ColumnIndex& index,
                            const ReadOptions& options) {
    FARPOINT_ASSIGN_OR_RETURN(inputs_.columns, index.Find(FeatureNames(schema), name_));
    for (int j = 0; j < schema.features_size(); ++j) {
      v1::Feature feature = schema.features(j);
      const size_t column = inputs_.columns[j];
      const ColumnKind kind = ColumnKindOf(feature);
      if (kind == ColumnKind::kTimestamp) SettleDateOrder(options.date_order, column, feature);
      inputs_.parsers.emplace_back(feature, schema);
      table_.SetUse(column, {true, feature.may_be_missing(), kind != ColumnKind::kCategory});
    }
    return absl::OkStatus();
  }

  absl::Status SelectKept(const v1::Schema& schema, const std::vector<std::string>& columns,
                          const ReadOptions& options) {
    const ColumnIndex index(columns);
    std::vector<size_t> kept = AllRows(width_);
    if (!options.keep_all) {
      FARPOINT_ASSIGN_OR_RETURN(kept, index.Find(options.keep, name_));
    }
    std::vector<std::optional<ColumnKind>> kinds(columns.size());
    if (options.kept_numbers != ReadOptions::KeptNumbers::kAsWritten) {
      for (int j = 0; j < schema.features_size(); ++j) {
        const ColumnKind kind = ColumnKindOf(schema.features(j));
        if (kind != ColumnKind::kTimestamp) kinds[inputs_.columns[j]] = kind;
      }
      for (const std::string& name : schema.targets()) {
        for (const size_t column : index.Candidates(name)) {
          kinds[column] = schema.classes().empty() ? ColumnKind::kNumber : ColumnKind::kCategory;
        }
      }
      const bool as_first = options.kept_numbers == ReadOptions::KeptNumbers::kAsInFirstFile;
      const char separator = as_first ? separator_ : ',';
      if (separator != ',' && table_.source().decimal_mark() == DecimalMark::kComma)
        style_.mark = ',';
      if (style_.mark == ',' || separator == ';' || UsualDecimal(schema) == DecimalMark::kComma) {
        style_.presumed = DecimalMark::kUnknown;
      }
      // The mark that the model remembers settles a table in the same style.
      if (separator != ',' && UsualDecimal(schema) == (style_.mark == ',' ? DecimalMark::kComma
                                                                          : DecimalMark::kPoint)) {
        style_.presumed = *UsualDecimal(schema);
      }
    }
    for (const size_t column : kept) {
      const bool from_source = column < table_.source().columns().size();
      if (verbatim_ && from_source && !table_.source().IsReadable(column)) {
        notes_.push_back(absl::StrCat("column ", Quote(columns[column]),
                                      " is nested, so only the rows that are passed on have it"));
        continue;
      }
      kept_.push_back({column, kinds[column]});
      kept_columns_.push_back(columns[column]);
      kept_formats_.push_back(from_source ? table_.source().ArrowFormat(column) : "u");
      table_.SetUse(column, {.needed = !options.keep_all});
    }
    if (!options.kept_dates
             .empty()) {  // The last copy, since the column may also be kept as a category.
      const auto named =
          std::ranges::find(options.keep.rbegin(), options.keep.rend(), options.kept_dates);
      if (named == options.keep.rend()) return absl::OkStatus();
      Kept& dates = kept_[options.keep.rend() - named - 1];
      const auto input = std::ranges::find(inputs_.columns, dates.column);
      if (input != inputs_.columns.end())
        dates_ = schema.features(static_cast<int>(input - inputs_.columns.begin()));
      SettleDateOrder(options.date_order, dates.column, dates_);
      dates.respelt_as = ColumnKind::kTimestamp;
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
    if (const std::vector<size_t> weight = index.Candidates(schema.weight());
        !schema.weight().empty() && weight.size() == 1) {
      weight_.emplace(weight[0], WeightParser(schema.weight(), schema));
      table_.SetUse(weight[0], {.numbers = true});
    }
    return absl::OkStatus();
  }

  void SelectText(const ColumnIndex& index, const std::vector<std::string>& id_columns) {
    keep_text_ = true;
    for (const std::string& name : id_columns) {
      const std::vector<size_t> found = index.Candidates(name);
      if (found.size() != 1) continue;
      id_ = {name, found[0]};
      return table_.SetUse(found[0], {});
    }
  }

  void KeepText(Batch& batch) const {
    inputs_.KeepUnseen(record_, batch.inputs, batch.text.unseen_inputs);
    targets_.KeepUnseen(record_, batch.targets, batch.text.unseen_targets);
    if (!id_) return;
    const Cell& id = record_.cells[id_->second];
    batch.text.id_column = id_->first;
    batch.text.ids.push_back(IsUtf8(id.text) ? id.ToString() : "");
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
    notes_.push_back("the array " + fact);
    return absl::OkStatus();
  }

  void Copy(Step step, Verbatim& verbatim) const {
    if (step == Step::kEnd) {
      verbatim.after += record_.before;
      return;
    }
    verbatim.before.Add(record_.before);
    verbatim.rows.Add(record_.bytes);
    verbatim.parts.push_back(table_.source_index());
    verbatim.split.push_back(record_.error.empty());
  }

  // Appends the items of the record's lists to its cells.
  void SpreadLists() {
    record_.cells.resize(width_);
    for (const ListColumn& list : lists_) {
      const std::string text = record_.cells[list.column].ToString();
      const auto items = list.vector.Read(text, gaps_.AmongNumbers(Trim(text)));
      if (!items.ok() && record_.error.empty())
        record_.error = std::string{items.status().message()};
      for (size_t i = 0; i < list.vector.items.size(); ++i) {
        record_.cells.push_back(Cell::Number(items.ok() ? (*items)[i] : kMissing));
      }
    }
  }

  void Keep(const Kept& kept, Cells& cells) const {
    const Cell& cell = record_.cells[kept.column];
    const std::string number = cell.is_text() ? "" : cell.ToString();
    const std::string_view text = cell.is_text() ? cell.text : number;
    std::optional<std::string> respelt;
    if (kept.respelt_as == ColumnKind::kTimestamp) {
      respelt = RespellDate(text, dates_);
    } else if (kept.respelt_as && record_.error.empty()) {
      const DecimalMark mark =
          cell.type == Cell::Type::kText ? table_.source().decimal_mark() : DecimalMark::kPoint;
      respelt = RespellNumber(text, mark, style_, kept.respelt_as == ColumnKind::kCategory);
    }
    // JSON has no way to write infinity, except as text.
    cells.Add(respelt ? *respelt : text,
              cell.type != Cell::Type::kText && !std::isinf(cell.number));
  }

  void Append(const Selection& selection, Rows& rows) const {
    const std::string error = selection.Append(record_, table_.source().decimal_mark(), rows);
    if (!error.empty()) FailLast(error, rows);
  }

  // A row that stands for no rows has no target to count.
  void AppendWeight(Rows& targets) const {
    const absl::StatusOr<double> weight =
        weight_->second.FromCell(record_.cells[weight_->first], table_.source().decimal_mark());
    targets.weights.push_back(weight.value_or(0));
    if (targets.weights.back() > 0) return;
    const std::span<double> labels = targets[targets.size() - 1];
    if (!weight.ok() && !std::isnan(labels[0]))
      FailLast(std::string{weight.status().message()}, targets);
    std::ranges::fill(labels, kMissing);
  }

  void FailLast(const std::string& error, Rows& rows) const {
    const RowOrigins::Source& origin = table_.source().origin();
    const std::string place = table_.several()
                                  ? origin.Place(record_.line)
                                  : absl::StrCat(origin.has_lines ? "line " : "row ", record_.line);
    rows.errors[rows.size() - 1] =
        absl::StrCat(IsUtf8(place) ? place : Quote(place, 1000), ": ", error);
  }

  TableReader table_;
  Gaps gaps_;
  bool live_, verbatim_;
  size_t width_ = 0;  // The columns of the table, without the items of its lists.
  std::vector<ListColumn> lists_;
  Selection inputs_, targets_;
  std::optional<std::pair<size_t, WeightParser>> weight_;  // With its column.
  std::vector<Kept> kept_;
  NumberStyle style_;
  v1::Feature dates_;  // How ReadOptions::kept_dates is read.
  std::vector<std::string> notes_;
  bool keep_text_ = false;
  std::optional<std::pair<std::string, size_t>> id_;  // The name and place of the IDs' column.
  Record record_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowReader>> RowReader::Open(const Paths& paths,
                                                           const v1::Schema& schema,
                                                           const ReadOptions& options) {
  if (schema.has_image() && !options.on.empty())
    return Invalid(OptionName("on"), " is for tables, not images");
  if (schema.has_image()) return OpenImageRows(paths, schema, options);
  SourceOptions source{{FeatureNames(schema), true},
                       options.decimal,
                       UsualDecimal(schema),
                       options.live,
                       options.verbatim};
  FARPOINT_ASSIGN_OR_RETURN(TableReader table,
                            TableReader::Open(paths, source,
                                              {options.labels,
                                               {schema.targets().begin(), schema.targets().end()},
                                               options.on,
                                               schema.classes().empty(),
                                               options.labels_in_memory}));
  auto reader = std::make_unique<TableRows>(std::move(table), schema, options);
  FARPOINT_RETURN_IF_ERROR(
      reader->Select(options.allow_missing ? AllowingMissing(schema) : schema, options));
  return reader;
}

}  // namespace farpoint
