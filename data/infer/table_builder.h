#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "data/infer/column_roles.h"
#include "data/infer/infer_type.h"
#include "data/infer/row_sample.h"
#include "data/table/weight_parser.h"
#include "farpoint/rows.h"

namespace farpoint {

// Gathers the rows of a training table from any source, typed or text, and infers its schema.
class TableBuilder {
 public:
  // `name` stands for the table in messages.
  static absl::StatusOr<std::unique_ptr<TableBuilder>> Create(std::string name,
                                                              std::vector<std::string> columns,
                                                              ColumnOptions options);

  const ColumnRoles& roles() const { return roles_; }
  // Whether a target's or feature's cells are codes, even if they look like numbers.
  bool IsCategorical(size_t column) const { return roles_.categorical[column]; }

  // Says where the rows that follow come from. It comes before the first.
  void BeginSource(RowOrigins::Source source);
  // Adds a row with a cell for each column, unless it lacks a target. `mark` settles text
  // like 1.234.
  absl::Status Add(std::span<const Cell> cells, size_t line,
                   DecimalMark mark = DecimalMark::kLikelyPoint);

  // About the least memory that training takes for a table of so many rows.
  double BytesFor(double rows) const;

  // Gives the rows in their order, with groups numbered from 0 as they appeared. What the user
  // should know is added to `notes`. This uses the builder up.
  absl::StatusOr<Dataset> Finish(std::vector<std::string>& notes, TableReport& report);

 private:
  TableBuilder(std::string name, std::vector<std::string> columns, ColumnOptions options,
               ColumnRoles roles);

  bool LacksTarget(std::span<const Cell> cells, DecimalMark mark);
  absl::Status Keep(std::span<const Cell> cells, const RowOrigins::Row& origin, DecimalMark mark);
  absl::Status KeepSample(std::vector<std::string>& notes);
  absl::StatusOr<std::vector<TypedColumn>> InferTargets(const InferenceContext& context);
  bool NumbersAreClasses(const RawColumn& target) const;
  absl::StatusOr<std::vector<TypedColumn>> InferFeatures(const InferenceContext& context,
                                                         const std::vector<TypedColumn>& targets);
  void LeaveOutNumberings(const std::vector<TypedColumn>& targets,
                          std::vector<TypedColumn>& features) const;
  std::vector<ColumnReport> Describe(const std::vector<TypedColumn>& targets,
                                     const std::vector<TypedColumn>& features) const;
  Dataset Gather(const std::vector<TypedColumn>& targets, const std::vector<TypedColumn>& features,
                 TableReport& report) const;

  std::string name_;
  std::vector<std::string> columns_;
  ColumnOptions options_;
  ColumnRoles roles_;
  v1::Schema schema_;
  Gaps gaps_;
  std::vector<RawColumn> targets_, features_;
  absl::flat_hash_map<std::string, size_t> group_numbers_;
  std::vector<size_t> groups_;
  std::optional<WeightParser> weight_parser_, exposure_parser_;
  std::vector<double> weights_, exposures_;
  std::vector<KeyColumn> keys_;
  RowOrigins origins_;
  std::optional<RowSample> sample_;
  size_t rows_offered_ = 0, rows_passed_over_ = 0, rows_of_no_weight_ = 0;
  bool na_may_be_class_ = true, saw_na_target_ = false;
};

}  // namespace farpoint
