#include "server/query.h"

#include <algorithm>
#include <utility>

#include "model/table/column_index.h"
#include "model/table/text.h"

namespace farpoint::server {
namespace {

constexpr size_t kMaxTextBytes = size_t{1} << 16;

bool IsIgnored(const v1::Feature& feature) { return feature.kind() == v1::FEATURE_KIND_IGNORED; }

}  // namespace

absl::Status CheckNameBytes(size_t bytes) {
  if (bytes <= kMaxNameBytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "the request's columns are too many, or their names too long; send only the features");
}

absl::StatusOr<std::vector<size_t>> Locate(const RowDecoder& decoder,
                                           std::vector<std::string> columns) {
  const auto& features = decoder.schema().features();
  if (std::ranges::none_of(features, IsIgnored)) return decoder.Locate(std::move(columns));
  const size_t given = columns.size();
  const ColumnIndex index(columns);
  for (const v1::Feature& feature : features) {
    if (IsIgnored(feature) && index.Candidates(feature.name()).empty()) {
      columns.push_back(feature.name());
    }
  }
  FARPOINT_ASSIGN_OR_RETURN(std::vector<size_t> positions, decoder.Locate(std::move(columns)));
  std::ranges::replace_if(
      positions, [given](size_t position) { return position >= given; }, kAbsent);
  return positions;
}

void SetText(const RowDecoder& decoder, Rows& rows, size_t row, size_t feature,
             std::string_view text) {
  if (text.size() <= kMaxTextBytes || decoder.schema().has_image()) {
    return decoder.SetText(rows, row, feature, text);
  }
  const v1::Feature& column = decoder.schema().features(static_cast<int>(feature));
  if (IsIgnored(column)) return decoder.SetNumber(rows, row, feature, kMissing);
  rows.errors.try_emplace(row, absl::StrCat("column ", Quote(column.name()), " holds more than ",
                                            kMaxTextBytes, " bytes"));
}

}  // namespace farpoint::server
