// Feeds a TableBuilder from files.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/memory_limit.h"
#include "base/option_name.h"
#include "data/infer/table_builder.h"
#include "data/read/dataset_reader.h"
#include "data/read/table_reader.h"

namespace farpoint {
namespace {

// The names that the user's flags show the header to have.
HeaderHint HintOf(const ColumnOptions& options) {
  if (!options.targets.empty() && options.labels.empty()) return {options.targets};
  HeaderHint hint{options.features};
  hint.names.insert(hint.names.end(), options.ignore.begin(), options.ignore.end());
  return hint;
}

// Adds the columns whose own type is categorical, but for a target that is said to be a number.
void DeclareCategories(const TableSource& source, ColumnOptions& options) {
  for (size_t column = 0; column < source.columns().size(); ++column) {
    const std::string& name = source.columns()[column];
    const bool number =
        options.task == v1::TASK_REGRESSION && std::ranges::count(options.targets, name) > 0;
    if (source.IsCategorical(column) && !number) options.categorical.push_back(name);
  }
}

// Estimates from the first rows how many the files hold. Compression makes the guess too low, and a
// pipe has no size, so the rows that have come count too.
class SizeWatch {
 public:
  explicit SizeWatch(const Paths& paths) {
    for (const std::string& path : paths) {
      std::error_code no_size;
      const auto bytes = std::filesystem::file_size(path, no_size);
      if (!no_size) file_bytes_ += static_cast<double>(bytes);
    }
  }

  absl::Status Check(const Record& record, const TableBuilder& builder) {
    constexpr size_t kEvery = 4096;
    for (size_t i = 0; rows_ < kEvery && i < record.cells.size(); ++i) {
      const Cell& cell = record.cells[i];
      row_bytes_ += (cell.is_text() ? cell.text.size() + 1.0 : sizeof(double)) / kEvery;
    }
    if (++rows_ % kEvery != 0) return absl::OkStatus();
    const double need = builder.BytesFor(std::max<double>(rows_, file_bytes_ / row_bytes_));
    if (need <= 0.8 * allowed_) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrFormat(
        "this table is too large to train on in %.1f GB of memory; take a fair sample of it with "
        "%s, such as %.0f",
        allowed_ / 1e9, OptionName("max_rows"),
        std::pow(10, std::floor(std::log10(allowed_ / 4 / builder.BytesFor(1))))));
  }

 private:
  double allowed_ = AllowedBytes(), file_bytes_ = 0, row_bytes_ = 0;
  size_t rows_ = 0;
};

absl::Status AddRows(TableReader& table, SizeWatch size, TableBuilder& builder) {
  const ColumnRoles& roles = builder.roles();
  for (const auto* columns : {&roles.targets, &roles.features, &roles.weight}) {
    for (const size_t column : *columns) {
      table.SetUse(column, {.needed = true, .numbers = !builder.IsCategorical(column)});
    }
  }
  for (const size_t column : roles.group) table.SetUse(column, {.needed = true});
  for (const size_t column : roles.keys) table.SetUse(column, {.optional = true});

  std::optional<size_t> current;
  for (Record record;;) {
    FARPOINT_ASSIGN_OR_RETURN(const Step step, table.Next(true, record));
    if (step == Step::kEnd) return absl::OkStatus();
    const TableSource& source = table.source();
    if (!record.error.empty())
      return Invalid(source.origin().Place(record.line), ": ", record.error);
    if (std::exchange(current, table.source_index()) != table.source_index()) {
      builder.BeginSource(source.origin());
    }
    FARPOINT_RETURN_IF_ERROR(builder.Add(record.cells, record.line, source.decimal_mark()));
    FARPOINT_RETURN_IF_ERROR(size.Check(record, builder));
  }
}

}  // namespace

std::vector<std::string> NotesOnUnusedColumns(const TableReport& report) {
  std::vector<std::string> notes;
  for (const ColumnReport& column : report.columns) {
    if (column.use != "left out" || column.asked) continue;
    notes.push_back(absl::StrCat("left out ", Quote(column.name), ": ", column.detail));
  }
  return notes;
}

absl::StatusOr<Dataset> ReadTrainingTable(const Paths& paths, ColumnOptions options,
                                          std::vector<std::string>& notes, TableReport* report) {
  FARPOINT_ASSIGN_OR_RETURN(TableReader table,
                            TableReader::Open(paths,
                                              {.header = HintOf(options),
                                               .decimal = options.decimal,
                                               .usual_decimal = options.usual_decimal},
                                              {options.labels, options.targets}));
  if (options.targets.empty()) options.targets = table.label_columns();
  DeclareCategories(table.source(), options);
  FARPOINT_ASSIGN_OR_RETURN(
      const auto builder, TableBuilder::Create(table.name(), table.columns(), std::move(options)));
  FARPOINT_RETURN_IF_ERROR(AddRows(table, SizeWatch(paths), *builder));
  for (const std::string& note : table.Notes()) notes.push_back(note);
  if (!table.late_column().empty()) {
    notes.push_back(absl::StrCat("left out ", Quote(table.late_column()),
                                 " and any other column that the first rows lack; to use one, give "
                                 "it from the start, if only as gaps"));
  }

  TableReport unasked;
  FARPOINT_ASSIGN_OR_RETURN(Dataset data, builder->Finish(notes, report ? *report : unasked));
  for (const std::string& note : NotesOnUnusedColumns(unasked)) notes.push_back(note);
  if (const auto mark = table.source().notable_mark()) {
    data.schema.set_decimal_mark(mark == DecimalMark::kComma ? v1::DECIMAL_MARK_COMMA
                                                             : v1::DECIMAL_MARK_POINT);
  }
  return data;
}

}  // namespace farpoint
