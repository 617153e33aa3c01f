#include "server/codec/limits.h"

#include "data/table/text.h"

namespace farpoint::server {
namespace {

constexpr size_t kMaxTextBytes = size_t{1} << 16;

}  // namespace

absl::Status CheckNameBytes(size_t bytes) {
  if (bytes <= kMaxNameBytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "the request's columns are too many, or their names too long; send only the features");
}

void SetCell(const RowDecoder& decoder, Rows& rows, size_t row, size_t feature, const Cell& cell) {
  if (!cell.is_text()) return decoder.SetNumber(rows, row, feature, cell.number);
  if (cell.type == Cell::Type::kLiteral && (cell.text == "true" || cell.text == "false")) {
    return decoder.SetFlag(rows, row, feature, cell.text == "true");
  }
  if (cell.text.size() <= kMaxTextBytes || decoder.schema().has_image()) {
    return decoder.SetText(rows, row, feature, cell.text);
  }
  const v1::Feature& column = decoder.schema().features(static_cast<int>(feature));
  rows.errors.try_emplace(row, absl::StrCat("column ", Quote(column.name()), " holds more than ",
                                            kMaxTextBytes, " bytes"));
}

}  // namespace farpoint::server
