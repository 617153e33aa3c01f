#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/table/text.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

inline constexpr size_t kMaxFeatures = 4096;
inline constexpr size_t kMaxCategories = 100'000;  // Of one column.
inline constexpr size_t kMaxClasses = 1000;

struct Sampling {
  size_t rows;
  uint64_t seed = 0;
  bool in_time_order = false;
};

// The mark that a model's table had, if it is known.
inline std::optional<DecimalMark> UsualDecimal(const v1::Schema& schema) {
  if (schema.decimal_mark() == v1::DECIMAL_MARK_UNSPECIFIED) return std::nullopt;
  return schema.decimal_mark() == v1::DECIMAL_MARK_COMMA ? DecimalMark::kComma
                                                         : DecimalMark::kPoint;
}

// What the user says about the columns of a training table.
struct ColumnOptions {
  std::vector<std::string> targets;   // None for a guard.
  std::vector<std::string> features;  // By default, all other columns but identifiers and text.
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;
  std::vector<std::string> allow_missing;
  std::vector<std::string> na_values;
  std::optional<v1::Task> task;
  std::string group, weight, exposure;
  std::optional<DecimalMark> decimal;  // By default, as the table's numbers show.
  v1::DateOrder date_order = v1::DATE_ORDER_UNSPECIFIED;  // By default, as its dates show.
  std::vector<std::string> not_na;
  std::string labels;  // The .npy file with the targets of a .npy file's rows.
  bool embedding = false;
  std::vector<std::string> numeric;  // A model's numbers, though they may look like codes or times.
  std::optional<DecimalMark> usual_decimal;  // A model's, for a table that shows none.
  std::optional<Sampling> sampling;          // By default all rows are kept.
};

}  // namespace farpoint
