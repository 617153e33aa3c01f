#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/read/paths.h"
#include "data/read/table_source.h"

namespace farpoint {

class KeyedLabels;

// `path` is empty, or a .npy file with one row for each row of the table. With `on` it is any
// table, joined by that column; the rows that have no label are then passed over.
struct LabelSource {
  std::string path;
  std::vector<std::string> names;  // Of its columns; by default "label", or "label0" and so on.
  std::string on;
  bool numbers = false;  // Not classes.
  decltype(Paths::in_memory) in_memory;
};

// Streams the rows of files, or of folders of Parquet, as one table with the columns of the first.
// The other files' columns are matched to those by name.
class TableReader {
 public:
  // How a column is used. A later file may lack one that is not needed, and then has gaps there.
  struct Use {
    bool needed = false;
    bool optional = false;  // See TableSource::Expect.
    bool numbers = false;   // See TableSource::ReadAsNumbers.
  };

  static absl::StatusOr<TableReader> Open(const Paths& paths, const SourceOptions& options,
                                          const LabelSource& labels = {});

  const std::string& name() const { return name_; }
  // The file that the last row came from, or else the first, and its index among the paths.
  TableSource& source() const { return *source_; }
  size_t source_index() const { return next_path_ - 1; }
  const std::vector<TablePart>& parts() const { return parts_; }
  bool several() const { return parts_.size() > 1; }

  // The first file's columns, and then the labels'. A column that joined labels replace has no
  // name.
  std::vector<std::string> columns() const;
  const std::vector<std::string>& label_columns() const { return label_columns_; }
  // The order of a column's dates. If the first rows leave it open, files are read ahead until a
  // date settles it. To be asked before the first row is read.
  v1::DateOrder DateOrder(size_t column) const;
  // To be said of every column that is used, before the first row is read.
  void SetUse(size_t column, Use use);

  absl::StatusOr<Step> Next(bool wait, Record& record);

  // The lines that were passed over so far.
  std::vector<std::string> Notes() const;
  // The first column that only later rows or files have, and which is therefore not read.
  std::string late_column() const;

 private:
  TableReader(const Paths& paths, SourceOptions options);
  absl::Status OpenLabels(const LabelSource& labels);
  absl::Status JoinLabels(const LabelSource& labels);
  absl::StatusOr<Step> NextLabelled(bool wait, Record& record);
  std::vector<std::string> NotesOnFiles() const;
  absl::Status OpenNextFile();
  absl::StatusOr<Step> NextOfFiles(bool wait, Record& record);

  std::vector<TablePart> parts_;
  SourceOptions options_;
  std::string name_;
  bool in_memory_;
  std::unique_ptr<TableSource> source_, labels_;
  std::shared_ptr<KeyedLabels> keyed_labels_;
  size_t key_column_ = 0;
  size_t next_path_ = 1, rows_ = 0;
  std::vector<std::string> first_columns_, label_columns_;
  std::vector<Use> uses_;
  std::vector<size_t> used_;
  std::vector<std::optional<size_t>> positions_;  // Of first_columns_, in a later file.
  std::optional<size_t> last_source_;             // Of the last row.
  Record later_, label_;
  std::vector<std::string> notes_;  // Of the files that have ended.
  std::string late_column_;
};

}  // namespace farpoint
