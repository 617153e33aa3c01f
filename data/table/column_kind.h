#pragma once

#include "farpoint/v1/schema.pb.h"

namespace farpoint {

// What a feature's values in Rows are: amounts, indices of its categories, or seconds.
enum class ColumnKind { kNumber, kCategory, kTimestamp };

inline ColumnKind ColumnKindOf(const v1::Feature& feature) {
  if (feature.kind() == v1::FEATURE_KIND_TIMESTAMP) return ColumnKind::kTimestamp;
  return feature.categories().empty() ? ColumnKind::kNumber : ColumnKind::kCategory;
}

inline const char* ColumnKindName(ColumnKind kind) {
  constexpr const char* kNames[] = {"number", "category", "timestamp"};
  return kNames[static_cast<int>(kind)];
}

}  // namespace farpoint
