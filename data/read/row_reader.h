#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "data/read/paths.h"
#include "data/read/table_source.h"
#include "data/table/table_report.h"
#include "data/table/text.h"
#include "farpoint/rows.h"
#include "farpoint/status.h"

namespace farpoint {

struct ReadOptions {
  enum class Targets { kIgnored, kOptional, kRequired };
  // For kept cells that are to be written out and read back the same. A number of the model's
  // columns is spelt anew if, without the other rows, it could be misread.
  enum class KeptNumbers {
    kAsWritten,
    kWithPoint,
    kAsInFirstFile,  // For a table with RowReader::separator().
  };

  Targets targets = Targets::kOptional;
  std::string labels;  // The targets: an IDX file for IDX images, or a .npy file for a table.
  std::optional<DecimalMark> decimal;
  std::vector<std::string> keep;  // Columns to pass on as text.
  bool keep_all = false;          // Pass on every column instead.
  bool live = false;              // Hand over rows as they arrive, without waiting for more.
  bool allow_missing = false;     // Any column may have a gap.
  v1::DateOrder date_order = v1::DATE_ORDER_UNSPECIFIED;  // By default, the model's.
  KeptNumbers kept_numbers = KeptNumbers::kAsWritten;
  std::string kept_dates;  // A kept column whose dates, if like 03/04/2024, are passed on as ISO.

  // With it, `labels` is any table, joined by this column. Rows without a label are passed over.
  std::string on;
  decltype(Paths::in_memory) labels_in_memory;  // If set, `labels` is only its name.
  bool verbatim = false;                        // Fill Batch::verbatim. The reader must be live.

  bool keep_text = false;               // Fill Batch::text, for rows that go on to a server.
  std::vector<std::string> id_columns;  // Its IDs are from the first of these that the table has.

  // Takes the columns as a user lists them, where "all" alone is every column.
  void KeepAsTyped(std::vector<std::string> names) {
    keep_all = names == std::vector<std::string>{"all"};
    if (!keep_all) keep = std::move(names);
  }
};

// A row-major table of text, stored end to end.
class Cells {
 public:
  size_t size() const { return ends_.size(); }
  size_t bytes() const { return text_.size() + size() * sizeof(size_t); }
  std::string_view operator[](size_t i) const {
    const size_t begin = i == 0 ? 0 : ends_[i - 1];
    return std::string_view{text_}.substr(begin, ends_[i] - begin);
  }
  // Whether a cell is a JSON number or Boolean or, if it is empty, null.
  bool literal(size_t i) const { return literal_[i]; }

  void Add(std::string_view text, bool literal = false) {
    text_ += text;
    ends_.push_back(text_.size());
    literal_.push_back(literal);
  }

 private:
  std::string text_;
  std::vector<size_t> ends_;
  std::vector<bool> literal_;
};

// The rows of a table as they came.
struct Verbatim {
  Cells before;  // For each row, the lines before it that are no rows, such as the header.
  Cells rows;    // With their line ends. Empty for Parquet.
  std::vector<size_t> parts;  // The file of each, among RowReader::parts().
  std::vector<bool> split;    // Whether each could be split into its cells.
  std::string after;          // The lines after the table's last row.
};

struct Batch {
  Rows inputs;
  Rows targets;  // Of width 0 without any. A target that cannot be read is kMissing, with an error.
  Cells kept;
  Verbatim verbatim;
  RowText text;
  std::vector<size_t> lines;  // Where each row of a table begins; empty for images.
  std::map<size_t, RowOrigins::Source> sources;  // Of several files, by the first row of each.
};

// Streams a table's rows, or images, in the form that a model takes.
class RowReader {
 public:
  // The rows of several files follow each other. Their columns are matched by name.
  static absl::StatusOr<std::unique_ptr<RowReader>> Open(const Paths& paths,
                                                         const v1::Schema& schema,
                                                         const ReadOptions& options);
  virtual ~RowReader() = default;

  const std::string& name() const { return name_; }
  const std::vector<std::string>& kept_columns() const { return kept_columns_; }
  // The TableSource::ArrowFormat of each; none for images.
  const std::vector<std::string>& kept_formats() const { return kept_formats_; }

  // That of the first file if it is CSV, and otherwise a comma.
  char separator() const { return separator_; }

  // The files of a table, and the TableSource::layout of the first. None for images.
  const std::vector<TablePart>& parts() const { return parts_; }
  const std::string& layout() const { return layout_; }

  // Appends rows until `batch` has `rows` of them or the data ends. A live reader stops sooner,
  // after at least one row, if no more have arrived or the kept text is large. A bad row gets an
  // error of its own. After a fault of the stream, `batch` holds the rows before it.
  virtual absl::Status Read(size_t rows, Batch& batch) = 0;

  // What was passed over so far, if the user may miss it.
  virtual std::vector<std::string> Notes() const { return {}; }

 protected:
  std::string name_;
  std::vector<std::string> kept_columns_, kept_formats_;
  char separator_ = ',';
  std::vector<TablePart> parts_;
  std::string layout_;
};

}  // namespace farpoint
