#include "client/cpp/packing.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>

#include "data/table/column_kind.h"
#include "data/table/timestamp.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

bool HasCategories(const v1::Feature& feature) { return !feature.categories().empty(); }

// Rows keep no text for an unseen category, and any that is not a category gets the same answer.
std::string UnseenText(const v1::Feature& feature) {
  std::string text = "(unseen)";
  while (std::ranges::count(feature.categories(), text) > 0) text += '*';
  return text;
}

// Seconds of 1970, or of the year 9999, would be taken for another kind of number.
bool NeedsDatesAsText(const v1::Feature& feature, const Rows& rows, size_t index, size_t begin,
                      size_t end) {
  if (ColumnKindOf(feature) != ColumnKind::kTimestamp || feature.time_of_day()) return false;
  for (size_t row = begin; row < end; ++row) {
    const double seconds = rows[row][index];
    if ((seconds > 0 && seconds < 1e8) || std::abs(seconds) >= 1e11) return true;
  }
  return false;
}

void PackColumn(const v1::Feature& feature, const Rows& rows, size_t index, size_t begin,
                size_t end, v1::Column& column) {
  column.set_name(feature.name());
  if (NeedsDatesAsText(feature, rows, index, begin, end)) {
    for (size_t row = begin; row < end; ++row) {
      const double seconds = rows[row][index];
      column.add_texts(
          std::isnan(seconds) ? "" : FormatTimestamp(seconds, feature.utc_offset_seconds()));
    }
    return;
  }
  if (!HasCategories(feature)) {
    for (size_t row = begin; row < end; ++row) column.add_numbers(rows[row][index]);
    return;
  }
  const std::string unseen = UnseenText(feature);
  for (size_t row = begin; row < end; ++row) {
    const double value = rows[row][index];
    if (value >= 0 && value < feature.categories_size()) {
      column.add_texts(feature.categories(static_cast<int>(value)));
    } else {
      column.add_texts(std::isnan(value) ? "" : unseen);
    }
  }
}

OutputColumn::Kind KindOf(const v1::Column& column) {
  switch (column.kind()) {
    case v1::COLUMN_KIND_COUNT:
      return OutputColumn::Kind::kCount;
    case v1::COLUMN_KIND_FLAG:
      return OutputColumn::Kind::kFlag;
    case v1::COLUMN_KIND_TEXT:
      return OutputColumn::Kind::kText;
    default:
      return OutputColumn::Kind::kNumber;
  }
}

}  // namespace

size_t PackedRowBytes(const v1::Schema& schema) {
  size_t bytes = RowWidth(schema) * sizeof(double);
  for (const v1::Feature& feature : schema.features()) {
    size_t longest = 0;
    for (const std::string& text : feature.categories()) longest = std::max(longest, text.size());
    bytes += longest;
  }
  return std::max(bytes, AnswerWidth(schema) * sizeof(double));
}

void PackRows(const v1::Schema& schema, const Rows& rows, size_t begin, size_t end,
              v1::PredictRequest& request) {
  request.clear_columns();
  v1::PackedRows& packed = *request.mutable_packed();
  packed.Clear();
  const auto is_number = [](const v1::Feature& feature) {
    return ColumnKindOf(feature) == ColumnKind::kNumber;
  };
  if (!std::ranges::all_of(schema.features(), is_number)) {
    for (int i = 0; i < schema.features_size(); ++i) {
      PackColumn(schema.features(i), rows, i, begin, end, *packed.add_columns());
    }
  } else {
    for (const v1::Feature& feature : schema.features()) request.add_columns(feature.name());
    packed.mutable_values()->Add(rows.values.begin() + begin * rows.width,
                                 rows.values.begin() + end * rows.width);
  }
  for (auto at = rows.errors.lower_bound(begin); at != rows.errors.end() && at->first < end; ++at) {
    (*packed.mutable_errors())[at->first - begin] = at->second;
  }
}

void AppendColumns(v1::PredictResponse response, std::vector<OutputColumn>& columns) {
  columns.resize(response.columns_size());
  for (size_t i = 0; i < columns.size(); ++i) {
    v1::Column& from = *response.mutable_columns(i);
    OutputColumn& to = columns[i];
    to.name = from.name();
    to.kind = KindOf(from);
    to.numbers.insert(to.numbers.end(), from.numbers().begin(), from.numbers().end());
    to.texts.insert(to.texts.end(), std::make_move_iterator(from.mutable_texts()->begin()),
                    std::make_move_iterator(from.mutable_texts()->end()));
  }
}

}  // namespace farpoint
