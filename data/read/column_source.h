// A table that is held column by column, a batch of rows at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "data/read/table_source.h"

namespace farpoint {

// Storage for the text of the cell being read, and its error if it has one.
struct CellBuffer {
  std::string text, fault;
};

using CellReader = std::function<Cell(size_t row, CellBuffer& buffer)>;

struct SourceColumn {
  std::string name;
  CellReader read;           // Of the current batch.
  bool categorical = false;  // See TableSource.
  std::string format = "u";
  std::string refusal;  // Why it cannot be read. That matters only if it is used.
};

class ColumnSource : public TableSource {
 public:
  // `columns` hold the first batch, of `rows` rows.
  ColumnSource(std::string name, std::vector<SourceColumn> columns, size_t rows);

  const RowOrigins::Source& origin() const override { return origin_; }
  const std::vector<std::string>& columns() const override { return names_; }
  absl::StatusOr<Step> Next(bool wait, Record& record) override;

  void Use(size_t column) override;
  bool IsReadable(size_t column) const override { return columns_[column].refusal.empty(); }
  bool IsCategorical(size_t column) const override { return columns_[column].categorical; }
  std::string ArrowFormat(size_t column) const override { return columns_[column].format; }
  DateOrderEvidence FirstDates(size_t column) const override;

 private:
  // Points `columns` at the next batch, and gives its rows. 0 is the end.
  virtual absl::StatusOr<size_t> NextBatch(std::vector<SourceColumn>& /*columns*/) { return 0; }

  RowOrigins::Source origin_;
  std::vector<SourceColumn> columns_;
  std::vector<std::string> names_;
  std::vector<CellBuffer> buffers_;
  std::vector<size_t> used_;
  absl::Status refusal_;
  size_t rows_, row_ = 0;  // Of the batch.
  size_t line_ = 0;
};

}  // namespace farpoint
