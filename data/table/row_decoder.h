// Typed values, as a request or a data frame holds them, become Rows here.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "data/table/feature_parser.h"
#include "data/table/vectors.h"
#include "farpoint/rows.h"
#include "farpoint/status.h"

namespace farpoint {

// Puts a caller's values into Rows. A value that is wrong becomes its row's error, unless the row
// has one already. Immutable.
class RowDecoder {
 public:
  // `schema` must outlive this. With `allow_missing`, no gap is an error.
  explicit RowDecoder(const v1::Schema& schema, bool allow_missing = false);

  const v1::Schema& schema() const { return schema_; }
  size_t width() const { return width_; }

  Rows Blank(size_t rows) const { return {width_, std::vector<double>(rows * width_)}; }

  // The position of each feature among the request's `columns`. See ColumnIndex::Find.
  absl::StatusOr<std::vector<size_t>> Locate(std::vector<std::string> columns) const;

  void SetNumber(Rows& rows, size_t row, size_t feature, double number) const;
  void SetText(Rows& rows, size_t row, size_t feature, std::string_view text) const;
  // The category "true" or "false" if there is one, and otherwise 1 or 0.
  void SetFlag(Rows& rows, size_t row, size_t feature, bool flag) const;

  // The vectors that `columns` hold as lists. The names of their items are appended, for Locate.
  std::vector<ListColumn> AddItems(std::vector<std::string>& columns) const {
    return AddItemsOfLists(vectors_, columns);
  }
  void SetList(Rows& rows, size_t row, const VectorFeature& vector, std::string_view text) const;
  void SetList(Rows& rows, size_t row, const VectorFeature& vector,
               const std::vector<double>& items) const;

 private:
  const v1::Schema& schema_;
  size_t width_;
  std::vector<std::string> names_;
  std::vector<VectorFeature> vectors_;
  Gaps gaps_;
  std::vector<FeatureParser> parsers_;  // None for an image.
};

}  // namespace farpoint
