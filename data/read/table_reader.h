#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/read/paths.h"
#include "data/read/table_source.h"

namespace farpoint {

// Streams the rows of files, or of folders of Parquet, as one table with the columns of the first.
// The other files' columns are matched to those by name.
class TableReader {
 public:
  // `labels` is empty, or a .npy file with one row for each row of the table.
  struct Labels {
    std::string path;
    std::vector<std::string> names;  // Of its columns; by default "label", or "label0" and so on.
  };
  // How a column is used. A later file may lack one that is not needed, and then has gaps there.
  struct Use {
    bool needed = false;
    bool optional = false;  // See TableSource::Expect.
    bool numbers = false;   // See TableSource::ReadAsNumbers.
  };

  static absl::StatusOr<TableReader> Open(const Paths& paths, const SourceOptions& options,
                                          const Labels& labels = {});

  const std::string& name() const { return name_; }
  // The file that the last row came from, or else the first, and its index among the paths.
  TableSource& source() const { return *source_; }
  size_t source_index() const { return next_path_ - 1; }
  bool several() const { return parts_.size() > 1; }

  // The first file's columns, and then the labels'.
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
  absl::Status OpenLabels(const Labels& labels);
  absl::Status OpenNextFile();
  absl::StatusOr<Step> NextOfFiles(bool wait, Record& record);

  std::vector<TablePart> parts_;
  SourceOptions options_;
  std::string name_;
  bool in_memory_;
  std::unique_ptr<TableSource> source_, labels_;
  size_t next_path_ = 1, rows_ = 0;
  std::vector<std::string> first_columns_, label_columns_;
  std::vector<Use> uses_;
  std::vector<size_t> used_;
  std::vector<std::optional<size_t>> positions_;  // Of first_columns_, in a later file.
  Record later_, label_;
  std::vector<std::string> notes_;  // Of the files that have ended.
  std::string late_column_;
};

}  // namespace farpoint
