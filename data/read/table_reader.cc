#include "data/read/table_reader.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "base/interrupt.h"
#include "base/option_name.h"
#include "data/read/keyed_labels.h"
#include "data/table/column_index.h"

namespace farpoint {

TableReader::TableReader(const Paths& paths, SourceOptions options)
    : options_(std::move(options)), name_(paths.name()), in_memory_(paths.in_memory) {}

absl::StatusOr<TableReader> TableReader::Open(const Paths& paths, const SourceOptions& options,
                                              const LabelSource& labels) {
  if (paths.empty()) return Invalid("no file was given");
  if (std::ranges::count(paths, "-") > 1) return Invalid("standard input can be read only once");
  for (const std::string& path : paths) {  // Report a mistyped path before reading any.
    if (paths.in_memory || path == "-" || access(path.c_str(), R_OK) == 0) continue;
    return absl::ErrnoToStatus(errno, "cannot read " + path);
  }
  TableReader reader(paths, options);
  for (const std::string& path : paths) {
    std::vector<TablePart> parts;
    if (!paths.in_memory) parts = TableParts(path);
    FARPOINT_RETURN_IF_ERROR(RefuseVersionedTable(parts));
    if (parts.empty()) parts.push_back({path});
    reader.parts_.insert(reader.parts_.end(), parts.begin(), parts.end());
  }
  if (!labels.path.empty() && labels.on.empty())
    FARPOINT_RETURN_IF_ERROR(reader.OpenLabels(labels));
  FARPOINT_ASSIGN_OR_RETURN(reader.source_, paths.in_memory
                                                ? OpenedSource(paths.in_memory())
                                                : OpenTable(reader.parts_[0], reader.options_));
  if (!labels.path.empty() && !labels.on.empty())
    FARPOINT_RETURN_IF_ERROR(reader.JoinLabels(labels));
  return reader;
}

absl::Status TableReader::JoinLabels(const LabelSource& labels) {
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<size_t> key,
                            ColumnIndex(columns()).Find({labels.on}, name_));
  key_column_ = key[0];
  SetUse(key_column_, {.needed = true});
  FARPOINT_ASSIGN_OR_RETURN(KeyedLabels keyed, KeyedLabels::Read(labels, options_));
  keyed_labels_ = std::make_shared<KeyedLabels>(std::move(keyed));
  label_columns_ = labels.names;
  return absl::OkStatus();
}

absl::Status TableReader::OpenLabels(const LabelSource& labels) {
  FARPOINT_ASSIGN_OR_RETURN(std::unique_ptr<ByteStream> stream, ByteStream::Open(labels.path));
  if (!stream->Peek(6).value_or("").starts_with("\x93NUMPY")) {
    return Invalid(labels.path, " is not a .npy file",
                   options_.header.complete
                       ? "; to take the labels from a table, name the column that joins it with " +
                             OptionName("on")
                       : "; to train on a table's labels, join the two tables first");
  }
  FARPOINT_ASSIGN_OR_RETURN(labels_, OpenNpy(std::move(stream), {}));
  const size_t width = labels_->columns().size();
  label_columns_ = labels.names;
  for (size_t i = 0; i < width && labels.names.empty(); ++i) {
    label_columns_.push_back(width == 1 ? "label" : absl::StrCat("label", i));
  }
  if (label_columns_.size() == width) return absl::OkStatus();
  return Invalid(labels.path, " has ", Count(width, "column"), " for ",
                 Count(label_columns_.size(), "target"));
}

std::vector<std::string> TableReader::columns() const {
  std::vector<std::string> names = source_index() == 0 ? source_->columns() : first_columns_;
  if (keyed_labels_) {
    for (const std::string& label : label_columns_) std::ranges::replace(names, label, "");
  }
  names.insert(names.end(), label_columns_.begin(), label_columns_.end());
  return names;
}

v1::DateOrder TableReader::DateOrder(size_t column) const {
  if (column >= source_->columns().size()) return v1::DATE_ORDER_UNSPECIFIED;
  DateOrderEvidence evidence = source_->FirstDates(column);
  if (evidence.order() || !evidence.matters() || in_memory_) return evidence.order();
  for (const TablePart& part : parts_) {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(part.path, absent)) continue;
    // A fault of a file is told when its rows are read.
    const OpenedSource file = OpenTable(part, options_);
    if (!file.ok()) continue;
    const std::vector<size_t> found =
        ColumnIndex((*file)->columns()).Candidates(source_->columns()[column]);
    if (found.size() != 1) continue;
    (*file)->Use(found[0]);
    for (Record record; (*file)->Next(true, record).value_or(Step::kEnd) == Step::kGot;) {
      if (record.line % 64 == 0) Interruptible::Poll();
      const std::optional<Timestamp> time = ParseTimestamp(Trim(record.cells[found[0]].text));
      if (time && record.error.empty()) evidence.Add(*time);
      if (evidence.settled()) return evidence.order();
    }
  }
  return evidence.order();
}

void TableReader::SetUse(size_t column, Use use) {
  if (column >= source_->columns().size()) return;  // A label, or an item of a list.
  uses_.resize(source_->columns().size());
  Use& all = uses_[column];
  all = {all.needed || use.needed, all.optional || use.optional, all.numbers || use.numbers};
  used_.push_back(column);
  source_->Use(column);
  if (use.numbers) source_->ReadAsNumbers(column);
}

absl::Status TableReader::OpenNextFile() {
  if (source_index() == 0) first_columns_ = source_->columns();
  uses_.resize(first_columns_.size());
  std::vector<std::string> needed;
  for (size_t i = 0; i < uses_.size(); ++i) {
    if (uses_[i].needed) needed.push_back(first_columns_[i]);
  }
  SourceOptions options = options_;
  options.header = {needed, true};
  if (const auto mark = source_->notable_mark()) options.usual_decimal = mark;
  FARPOINT_ASSIGN_OR_RETURN(std::unique_ptr<TableSource> next,
                            OpenTable(parts_[next_path_], options));
  for (size_t i = 0; i < uses_.size(); ++i) {
    if (uses_[i].needed) next->Expect(first_columns_[i], uses_[i].optional);
  }
  const std::string& name = next->origin().name;
  if (options_.verbatim && (next->layout() != source_->layout() || next->layout() == kJsonLayout)) {
    return Invalid(name, " cannot be joined to ", source_->origin().name,
                   " unchanged: files must have one format and one header, and be no JSON arrays; "
                   "take them one at a time");
  }
  const ColumnIndex index(next->columns());
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<size_t> found, index.Find(needed, name));
  if (next->is_array() && source_->is_array() &&
      next->columns().size() != source_->columns().size()) {
    return Invalid(name, " has ", Count(next->columns().size(), "column"), ", but ",
                   source_->origin().name, " has ", source_->columns().size());
  }

  positions_.clear();
  for (size_t i = 0, k = 0; i < uses_.size(); ++i) {
    const std::vector<size_t> candidates =
        uses_[i].needed ? std::vector{found[k++]} : index.Candidates(first_columns_[i]);
    positions_.push_back(candidates.size() == 1 ? std::optional(candidates[0]) : std::nullopt);
    if (uses_[i].numbers && candidates.size() == 1) next->ReadAsNumbers(candidates[0]);
  }
  for (const size_t column : used_) {
    if (positions_[column]) next->Use(*positions_[column]);
  }
  late_column_ = late_column();
  const ColumnIndex known(first_columns_);
  for (const std::string& column : next->columns()) {
    if (late_column_.empty() && known.Candidates(column).empty()) late_column_ = column;
  }
  notes_ = NotesOnFiles();
  source_ = std::move(next);
  ++next_path_;
  return absl::OkStatus();
}

absl::StatusOr<Step> TableReader::NextOfFiles(bool wait, Record& record) {
  while (true) {
    const bool first = source_index() == 0;
    FARPOINT_ASSIGN_OR_RETURN(const Step step, source_->Next(wait, first ? record : later_));
    if (step == Step::kEnd && next_path_ < parts_.size()) {
      FARPOINT_RETURN_IF_ERROR(OpenNextFile());
      continue;
    }
    // Only the first file with rows gives its header.
    const bool new_file =
        step != Step::kPending &&
        std::exchange(last_source_, source_index()).value_or(source_index()) != source_index();
    if (first) return step;
    record.before = new_file ? "" : later_.before;
    if (step != Step::kGot) return step;
    record = {later_.line, std::move(record.cells), later_.error, record.before, later_.bytes};
    record.cells.clear();
    for (const std::optional<size_t>& position : positions_) {
      record.cells.push_back(position ? later_.cells[*position] : Cell{});
    }
    return step;
  }
}

absl::StatusOr<Step> TableReader::NextLabelled(bool wait, Record& record) {
  while (true) {
    if (record.line % 64 == 0) Interruptible::Poll();
    FARPOINT_ASSIGN_OR_RETURN(const Step step, NextOfFiles(wait, record));
    if (step == Step::kEnd) FARPOINT_RETURN_IF_ERROR(keyed_labels_->CheckMatched(name_));
    if (step != Step::kGot) return step;
    const Cell key = record.cells[key_column_];
    if (keyed_labels_->Append(key, record.cells)) return step;
  }
}

absl::StatusOr<Step> TableReader::Next(bool wait, Record& record) {
  if (keyed_labels_) return NextLabelled(wait, record);
  if (record.line % 64 == 0) Interruptible::Poll();
  FARPOINT_ASSIGN_OR_RETURN(const Step step, NextOfFiles(wait, record));
  if (!labels_ || step == Step::kPending) return step;
  FARPOINT_ASSIGN_OR_RETURN(const Step label_step, labels_->Next(true, label_));
  if (label_step != step) {
    return Invalid(labels_->origin().name, " has ",
                   step == Step::kEnd ? absl::StrCat("more labels than the ", rows_, " rows of ")
                                      : "only " + Count(rows_, "label") + " for the rows of ",
                   name_);
  }
  if (step == Step::kEnd) return step;
  ++rows_;
  record.cells.insert(record.cells.end(), label_.cells.begin(), label_.cells.end());
  if (record.error.empty()) record.error = label_.error;
  return step;
}

std::vector<std::string> TableReader::Notes() const {
  std::vector<std::string> notes = NotesOnFiles();
  if (keyed_labels_) notes.push_back(keyed_labels_->Note());
  return notes;
}

std::vector<std::string> TableReader::NotesOnFiles() const {
  std::vector<std::string> notes = notes_;
  for (const std::string& note : source_->Notes()) {
    notes.push_back(several() ? absl::StrCat("in ", source_->origin().name, ", ", note) : note);
  }
  return notes;
}

std::string TableReader::late_column() const {
  return late_column_.empty() ? source_->late_column() : late_column_;
}

}  // namespace farpoint
