#include "data/table/row_decoder.h"

#include <numeric>
#include <utility>

#include "data/table/column_index.h"

namespace farpoint {
namespace {

void Store(Rows& rows, size_t row, size_t feature, const absl::StatusOr<double>& value) {
  if (value.ok()) {
    rows[row][feature] = *value;
  } else {
    rows.errors.try_emplace(row, value.status().message());
  }
}

}  // namespace

RowDecoder::RowDecoder(const v1::Schema& schema, bool allow_missing)
    : schema_(schema),
      width_(RowWidth(schema)),
      names_(FeatureNames(schema)),
      vectors_(VectorsAmong(names_)),
      gaps_(schema),
      parsers_(FeatureParsers(allow_missing ? AllowingMissing(schema) : schema)) {
  for (FeatureParser& parser : parsers_) parser.ReadsRequests();
}

absl::StatusOr<std::vector<size_t>> RowDecoder::Locate(std::vector<std::string> columns) const {
  if (schema_.has_image()) {
    return Invalid("the model takes images, which have no named columns; send each as ", width_,
                   " pixel values");
  }
  if (columns == names_) {
    std::vector<size_t> positions(width_);
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  auto positions = ColumnIndex(std::move(columns)).Find(names_, "the request");
  // To a caller, NOT_FOUND means an unknown model.
  if (!positions.ok()) return Invalid(positions.status().message());
  return positions;
}

void RowDecoder::SetNumber(Rows& rows, size_t row, size_t feature, double number) const {
  Store(rows, row, feature, parsers_.empty() ? number : parsers_[feature].FromNumber(number));
}

void RowDecoder::SetText(Rows& rows, size_t row, size_t feature, std::string_view text) const {
  if (parsers_.empty()) {
    Store(rows, row, feature, Invalid("pixel values are numbers, not text"));
  } else {
    const absl::StatusOr<double> value = parsers_[feature].FromText(text);
    Store(rows, row, feature, value);
    if (value.ok() && IsRespelt(schema_.features(static_cast<int>(feature)), *value, text))
      rows.respelt.push_back(row * width_ + feature);
  }
}

void RowDecoder::SetList(Rows& rows, size_t row, const VectorFeature& vector,
                         std::string_view text) const {
  const absl::StatusOr<std::vector<double>> items =
      vector.Read(text, gaps_.AmongNumbers(Trim(text)));
  if (!items.ok()) return Store(rows, row, vector.first, items.status());
  SetList(rows, row, vector, *items);
}

void RowDecoder::SetList(Rows& rows, size_t row, const VectorFeature& vector,
                         const std::vector<double>& items) const {
  const absl::Status length = vector.CheckLength(items.size());
  if (!length.ok()) return Store(rows, row, vector.first, length);
  for (size_t i = 0; i < items.size(); ++i) SetNumber(rows, row, vector.first + i, items[i]);
}

void RowDecoder::SetFlag(Rows& rows, size_t row, size_t feature, bool flag) const {
  if (parsers_.empty()) return SetNumber(rows, row, feature, flag);
  SetText(rows, row, feature, flag ? "true" : "false");
}

}  // namespace farpoint
