// How rows are dealt into batches that each get a verdict: by site, by day, by stretch of a file.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "data/table/feature_parser.h"
#include "farpoint/status.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

// Groups sort by `place`, so that machine 9 comes before machine 10.
struct GroupKey {
  double place = 0;
  std::string name;

  bool operator<(const GroupKey& other) const {
    return place != other.place ? place < other.place : name < other.name;
  }
};

class Grouping {
 public:
  // All rows together, or each `stretch` of consecutive rows.
  explicit Grouping(size_t stretch = 0) : stretch_(stretch) {}

  // Reads COLUMN, COLUMN:hour|day|week|month|year, or nothing. The column need not be one of the
  // features. Dates are read in `order`, if that is given, and otherwise as the feature's were.
  Grouping(const std::string& by, const v1::Schema& schema, v1::DateOrder order);

  // Empty if no column is needed. A feature has the schema's spelling.
  const std::string& column() const { return column_; }

  // The same if it is cut into periods, for ReadOptions::kept_dates. Otherwise empty.
  std::string time_column() const { return period_.empty() ? "" : column_; }

  // For the row with this index, and this cell in the column. Fails if a time cannot be read.
  absl::StatusOr<GroupKey> Of(size_t row, std::string_view cell) const;

 private:
  size_t stretch_ = 0;
  std::string column_, period_;
  std::vector<FeatureParser> time_;  // One, if there is a period.
  int utc_offset_seconds_ = 0;
};

}  // namespace farpoint
