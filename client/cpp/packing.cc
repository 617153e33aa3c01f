#include "client/cpp/packing.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <string>

#include "data/table/column_kind.h"
#include "data/table/timestamp.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

bool HasCategories(const v1::Feature& feature) { return !feature.categories().empty(); }

// For an unseen category whose spelling is not known: any other text gets the same answer.
std::string UnseenText(const v1::Feature& feature) {
  std::string text = "(unseen)";
  while (std::ranges::count(feature.categories(), text) > 0) text += '*';
  return text;
}

// Seconds of 1970, or of the year 9999, would be taken for another kind of number.
bool NeedsDatesAsText(const v1::Feature& feature, const Rows& rows, size_t index,
                      std::span<const size_t> indices) {
  if (ColumnKindOf(feature) != ColumnKind::kTimestamp || feature.time_of_day()) return false;
  for (const size_t row : indices) {
    const double seconds = rows[row][index];
    if ((seconds > 0 && seconds < 1e8) || std::abs(seconds) >= 1e11) return true;
  }
  return false;
}

void PackColumn(const v1::Feature& feature, const Rows& rows,
                const std::map<size_t, std::string>& unseen, size_t index,
                std::span<const size_t> indices, v1::Column& column) {
  column.set_name(feature.name());
  if (NeedsDatesAsText(feature, rows, index, indices)) {
    for (const size_t row : indices) {
      const double seconds = rows[row][index];
      column.add_texts(
          std::isnan(seconds) ? "" : FormatTimestamp(seconds, feature.utc_offset_seconds()));
    }
    return;
  }
  if (!HasCategories(feature)) {
    for (const size_t row : indices) column.add_numbers(rows[row][index]);
    return;
  }
  const std::string unspelt = UnseenText(feature);
  for (const size_t row : indices) {
    const double value = rows[row][index];
    if (value >= 0 && value < feature.categories_size()) {
      column.add_texts(feature.categories(static_cast<int>(value)));
    } else if (const auto spelt = unseen.find(row * rows.width + index); spelt != unseen.end()) {
      column.add_texts(spelt->second);
    } else {
      column.add_texts(std::isnan(value) ? "" : unspelt);
    }
  }
}

template <typename Request>
void PackInputs(const v1::Schema& schema, const Rows& rows, const RowText& text,
                std::span<const size_t> indices, Request& request) {
  request.clear_columns();
  v1::PackedRows& packed = *request.mutable_packed();
  packed.Clear();
  const auto is_number = [](const v1::Feature& feature) {
    return ColumnKindOf(feature) == ColumnKind::kNumber;
  };
  if (!std::ranges::all_of(schema.features(), is_number)) {
    for (int i = 0; i < schema.features_size(); ++i) {
      PackColumn(schema.features(i), rows, text.unseen_inputs, i, indices, *packed.add_columns());
    }
  } else {
    for (const v1::Feature& feature : schema.features()) request.add_columns(feature.name());
    for (const size_t row : indices)
      packed.mutable_values()->Add(rows[row].begin(), rows[row].end());
  }
  for (size_t i = 0; i < indices.size(); ++i) {
    if (!text.ids.empty()) packed.add_ids(text.ids[indices[i]]);
    const auto error = rows.errors.find(indices[i]);
    if (error != rows.errors.end()) (*packed.mutable_errors())[i] = error->second;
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
              v1::PredictRequest& request, const RowText& text) {
  std::vector<size_t> indices(end - begin);
  std::iota(indices.begin(), indices.end(), begin);
  PackInputs(schema, rows, text, indices, request);
  request.set_id_column(text.ids.empty() ? "" : text.id_column);
}

void PackFeedback(const v1::Schema& schema, const Rows& rows, const Rows& targets,
                  const RowText& text, std::span<const size_t> indices,
                  v1::FeedbackRequest& request) {
  PackInputs(schema, rows, text, indices, request);
  request.clear_targets();
  v1::Feature target;
  *target.mutable_categories() = schema.classes();
  for (int t = 0; t < schema.targets_size(); ++t) {
    target.set_name(schema.targets(t));
    PackColumn(target, targets, text.unseen_targets, t, indices, *request.add_targets());
  }
  for (uint32_t i = 0; i < indices.size(); ++i) {
    const auto error = targets.errors.find(indices[i]);
    if (error != targets.errors.end())
      request.mutable_packed()->mutable_errors()->insert({i, error->second});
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
