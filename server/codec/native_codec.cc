#include "server/codec/native_codec.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "data/table/column_index.h"
#include "data/table/text.h"
#include "server/codec/limits.h"
#include "server/codec/prediction_writer.h"

namespace farpoint::server {
namespace {

using google::protobuf::Value;

// How `values` are laid out: `size` to a row, with each feature at its position.
struct Layout {
  size_t size;
  std::vector<size_t> positions;  // Empty for the model's own order.
};

size_t ValuesInARow(const v1::PredictRequest& request, const RowDecoder& decoder) {
  return request.columns().empty() ? decoder.width() : request.columns_size();
}

absl::StatusOr<Layout> LayoutOf(const v1::PredictRequest& request, const RowDecoder& decoder) {
  Layout layout{ValuesInARow(request, decoder)};
  if (!request.columns().empty()) {
    FARPOINT_ASSIGN_OR_RETURN(layout.positions,
                              decoder.Locate({request.columns().begin(), request.columns().end()}));
  }
  return layout;
}

void ReadValues(const RowDecoder& decoder, const Layout& layout, const double* values, Rows& rows,
                size_t row) {
  for (size_t i = 0; i < rows.width; ++i) {
    decoder.SetNumber(rows, row, i, values[layout.positions.empty() ? i : layout.positions[i]]);
  }
}

// The key of each feature in the rows' `features`. A feature that no row names is a missing column,
// unless it may be missing. The items of each of `lists` have the key of their list.
absl::StatusOr<std::vector<std::string>> FeatureKeys(const v1::PredictRequest& request,
                                                     const v1::Row& first,
                                                     const RowDecoder& decoder,
                                                     std::vector<ListColumn>& lists) {
  std::vector<std::string> keys = FeatureNames(decoder.schema());
  const auto in_first = [&](const std::string& name) { return first.features().contains(name); };
  if (!keys.empty() && std::ranges::all_of(keys, in_first)) return keys;

  std::set<std::string> named;
  size_t name_bytes = 0;
  for (const v1::Row& row : request.rows()) {
    for (const auto& entry : row.features()) {
      if (named.insert(entry.first).second) name_bytes += NameBytes(entry.first);
    }
    FARPOINT_RETURN_IF_ERROR(CheckNameBytes(name_bytes));
  }
  std::vector<std::string> columns(named.begin(), named.end());
  lists = decoder.AddItems(columns);
  const ColumnIndex index(columns);
  for (const v1::Feature& feature : decoder.schema().features()) {
    if ((feature.may_be_missing() || request.allow_missing()) &&
        index.Candidates(feature.name()).empty()) {
      columns.push_back(feature.name());
    }
  }
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<size_t> positions, decoder.Locate(columns));
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = columns[positions[i]];
  for (const auto& [column, vector] : lists) {
    for (size_t i = 0; i < vector.items.size(); ++i) keys[vector.first + i] = columns[column];
  }
  return keys;
}

// The value of each key, which this row may spell in its own way. Null if it has none.
std::vector<const Value*> ValuesOf(const std::vector<std::string>& keys, const v1::Row& given) {
  const auto& features = given.features();
  std::vector<const Value*> values;
  values.reserve(keys.size());
  for (const std::string& key : keys) {
    const auto entry = features.find(key);
    values.push_back(entry == features.end() ? nullptr : &entry->second);
  }
  if (std::ranges::count(values, nullptr) == 0) return values;

  const std::set<const Value*> taken(values.begin(), values.end());
  std::vector<std::string> others;
  for (const auto& [key, value] : features) {
    if (!taken.contains(&value)) others.push_back(key);
  }
  if (others.empty()) return values;
  std::ranges::sort(others);
  const ColumnIndex index(others);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (values[i]) continue;
    const std::vector<size_t> spellings = index.Candidates(keys[i]);
    if (!spellings.empty()) values[i] = &features.at(others[spellings[0]]);
  }
  return values;
}

// A list or an object is a gap here.
Cell CellOf(const Value& value) {
  if (value.has_string_value()) return {value.string_value()};
  if (value.has_bool_value()) return FlagCell(value.bool_value());
  return Cell::Number(value.has_number_value() ? value.number_value() : kMissing);
}

// As a table holds a list in a cell.
std::string ListText(const Value& list) {
  const auto append = [](std::string* text, const Value& item) {
    *text += item.has_number_value() ? FormatNumber(item.number_value()) : "null";
  };
  return "[" + absl::StrJoin(list.list_value().values(), ",", append) + "]";
}

void ReadList(const RowDecoder& decoder, const VectorFeature& vector, const Value& value,
              Rows& rows, size_t row) {
  if (value.has_string_value() || value.has_null_value() ||
      value.kind_case() == Value::KIND_NOT_SET) {
    return decoder.SetList(rows, row, vector, value.string_value());
  }
  bool numbers = value.has_list_value();
  std::vector<double> items;
  items.reserve(value.list_value().values_size());
  for (const Value& item : value.list_value().values()) {
    numbers &= item.has_number_value() || item.has_null_value();
    items.push_back(item.has_number_value() ? item.number_value() : kMissing);
  }
  if (numbers) return decoder.SetList(rows, row, vector, items);
  rows.errors.try_emplace(row, "column " + Quote(vector.name) + " is not a list of numbers");
}

void ReadFeatures(const RowDecoder& decoder, const std::vector<std::string>& keys,
                  const std::vector<ListColumn>& lists, const v1::Row& given, Rows& rows,
                  size_t row) {
  const std::vector<const Value*> values = ValuesOf(keys, given);
  auto list = lists.begin();
  for (size_t i = 0; i < keys.size(); ++i) {
    const Value& value = values[i] ? *values[i] : Value::default_instance();
    if (list != lists.end() && list->vector.first == i) {
      ReadList(decoder, list->vector, value, rows, row);
      i += (list++)->vector.items.size() - 1;
    } else if (value.has_list_value() || value.has_struct_value()) {
      rows.errors.try_emplace(row, "column " + Quote(keys[i]) + " is neither a number nor text");
    } else {
      SetCell(decoder, rows, row, i, CellOf(value));
    }
  }
}

absl::Status ReadMessages(const v1::PredictRequest& request, const RowDecoder& decoder,
                          Rows& rows) {
  FARPOINT_ASSIGN_OR_RETURN(const Layout layout, LayoutOf(request, decoder));
  std::vector<std::string> keys;
  std::vector<ListColumn> lists;
  for (int row = 0; row < request.rows_size(); ++row) {
    const v1::Row& given = request.rows(row);
    if (given.features().empty() && given.values_size() == layout.size) {
      ReadValues(decoder, layout, given.values().data(), rows, row);
    } else if (given.features().empty()) {
      rows.errors[row] = absl::StrCat(
          "the row has ", Count(given.values_size(), "value"), ", but the ",
          request.columns().empty() ? "model takes " : "request's columns are ", layout.size);
    } else if (!given.values().empty()) {
      rows.errors[row] = "the row has both values and features; give one or the other";
    } else {
      if (keys.empty()) {
        FARPOINT_ASSIGN_OR_RETURN(keys, FeatureKeys(request, given, decoder, lists));
      }
      ReadFeatures(decoder, keys, lists, given, rows, row);
    }
  }
  return absl::OkStatus();
}

absl::Status ReadMatrix(const v1::PredictRequest& request, const RowDecoder& decoder, Rows& rows) {
  FARPOINT_ASSIGN_OR_RETURN(const Layout layout, LayoutOf(request, decoder));
  const auto& values = request.packed().values();
  if (values.size() % layout.size != 0) {
    return Invalid("the request packs ", Count(values.size(), "value"),
                   ", which do not make whole rows of ", layout.size);
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    ReadValues(decoder, layout, values.data() + row * layout.size, rows, row);
  }
  return absl::OkStatus();
}

absl::Status ReadColumns(const v1::PackedRows& packed, const RowDecoder& decoder, Rows& rows) {
  if (!packed.values().empty()) {
    return Invalid("the request packs both columns and values; give one or the other");
  }
  const size_t count = rows.size();
  std::vector<std::string> names;
  for (const v1::Column& column : packed.columns()) {
    if (!column.numbers().empty() && !column.texts().empty()) {
      return Invalid("column ", Quote(column.name()), " has both numbers and texts");
    }
    if (Length(column) != count) {
      return Invalid("column ", Quote(column.name()), " has ", Count(Length(column), "value"),
                     ", but column ", Quote(packed.columns(0).name()), " has ", count);
    }
    names.push_back(column.name());
  }
  const std::vector<ListColumn> lists = decoder.AddItems(names);
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<size_t> positions, decoder.Locate(std::move(names)));
  for (const auto& [position, vector] : lists) {
    const v1::Column& column = packed.columns(static_cast<int>(position));
    for (int row = 0; row < Length(column); ++row) {
      decoder.SetList(rows, row, vector, CellAt(column, row).ToString());
    }
  }
  for (size_t i = 0; i < positions.size(); ++i) {
    if (positions[i] >= packed.columns_size()) continue;  // An item of a list.
    const v1::Column& column = packed.columns(positions[i]);
    for (int row = 0; row < count; ++row) SetCell(decoder, rows, row, i, CellAt(column, row));
  }
  return absl::OkStatus();
}

absl::Status ReadPacked(const v1::PredictRequest& request, const RowDecoder& decoder, Rows& rows) {
  if (!request.rows().empty()) {
    return Invalid("the request has both rows and packed rows; give one or the other");
  }
  const v1::PackedRows& packed = request.packed();
  FARPOINT_RETURN_IF_ERROR(packed.columns().empty() ? ReadMatrix(request, decoder, rows)
                                                    : ReadColumns(packed, decoder, rows));
  for (const auto& [row, error] : packed.errors()) {
    if (row >= rows.size()) {
      return Invalid("the request has an error for the row at index ", row, ", but only ",
                     Count(rows.size(), "row"));
    }
    rows.errors[row] = error.empty() ? "the caller could not read this row" : error;
  }
  return absl::OkStatus();
}

v1::ColumnKind KindOf(const OutputColumn& column) {
  switch (column.kind) {
    case OutputColumn::Kind::kNumber:
      return v1::COLUMN_KIND_NUMBER;
    case OutputColumn::Kind::kCount:
      return v1::COLUMN_KIND_COUNT;
    case OutputColumn::Kind::kFlag:
      return v1::COLUMN_KIND_FLAG;
    case OutputColumn::Kind::kText:
      return v1::COLUMN_KIND_TEXT;
  }
  return v1::COLUMN_KIND_UNSPECIFIED;
}

size_t CountRows(const v1::PredictRequest& request, const RowDecoder& decoder) {
  if (!request.has_packed()) return request.rows_size();
  const v1::PackedRows& packed = request.packed();
  if (!packed.columns().empty()) return Length(packed.columns(0));
  return packed.values_size() / ValuesInARow(request, decoder);
}

}  // namespace

absl::StatusOr<PredictOptions> OptionsOf(const v1::PredictRequest& request) {
  PredictOptions options{.detail = request.detail(),
                         .explain = request.explain(),
                         .allow_missing = request.allow_missing(),
                         .why = request.why(),
                         .similar = request.similar(),
                         .quantiles = {request.quantiles().begin(), request.quantiles().end()},
                         .above = {request.above().begin(), request.above().end()},
                         .sets = request.sets()};
  constexpr size_t kMostCosts = 10'000;  // Each takes many times its bytes in the request.
  if (request.costs().size() > kMostCosts)
    return Invalid("costs names more than ", kMostCosts, " classes");
  for (const auto& entry : request.costs()) options.costs[entry.first] = entry.second;
  if (request.has_review_cost()) options.review_cost = request.review_cost();
  if (request.has_false_alarm_rate()) options.false_alarm_rate = request.false_alarm_rate();
  if (request.has_interval_level()) options.interval_level = request.interval_level();
  return options;
}

absl::StatusOr<RequestSize> SizeOf(const v1::PredictRequest& request, const RowDecoder& decoder) {
  RequestSize size{CountRows(request, decoder), request.id_column().size()};
  for (const std::string& name : request.columns()) size.name_bytes += NameBytes(name);
  for (const v1::Column& column : request.packed().columns()) {
    size.name_bytes += NameBytes(column.name());
  }
  FARPOINT_RETURN_IF_ERROR(CheckNameBytes(size.name_bytes));
  size_t all_keys = 0;
  for (const v1::Row& row : request.rows()) {
    size_t keys = 0;
    for (const auto& entry : row.features()) keys += NameBytes(entry.first);
    FARPOINT_RETURN_IF_ERROR(CheckNameBytes(keys));
    all_keys += keys;
  }
  size.name_bytes += std::min(all_keys, kMaxNameBytes);  // FeatureKeys allows no more.
  for (const auto& entry : request.packed().errors()) size.echoed_bytes += entry.second.size();
  return size;
}

absl::StatusOr<Rows> Decode(const v1::PredictRequest& request, const RowDecoder& decoder) {
  Rows rows = decoder.Blank(CountRows(request, decoder));
  FARPOINT_RETURN_IF_ERROR(request.has_packed() ? ReadPacked(request, decoder, rows)
                                                : ReadMessages(request, decoder, rows));
  return rows;
}

SentRows AsSent(const v1::PredictRequest& request, const RowDecoder& decoder) {
  const auto for_each_cell = [&request, &decoder](size_t row, SentRows::Visitor visit) {
    const size_t width = ValuesInARow(request, decoder);
    const auto visit_values = [&](const double* values) {
      for (int i = 0; i < width && !decoder.schema().has_image(); ++i) {
        visit(request.columns().empty() ? decoder.schema().features(i).name() : request.columns(i),
              Cell::Number(values[i]));
      }
    };
    const int index = static_cast<int>(row);
    if (!request.has_packed()) {
      const v1::Row& given = request.rows(index);
      for (const auto& [name, value] : given.features()) {
        value.has_list_value() ? visit(name, Cell{ListText(value)}) : visit(name, CellOf(value));
      }
      if (given.features().empty() && given.values_size() == width) {
        visit_values(given.values().data());
      }
    } else if (request.packed().columns().empty()) {
      visit_values(request.packed().values().data() + row * width);
    }
    for (const v1::Column& column : request.packed().columns()) {
      visit(column.name(), CellAt(column, index));
    }
  };
  return {for_each_cell, !request.has_packed()};
}

bool IsPositional(const v1::PredictRequest& request, const v1::Schema& /*schema*/) {
  const auto has_values = [](const v1::Row& row) { return !row.values().empty(); };
  return request.columns().empty() &&
         (!request.packed().values().empty() || std::ranges::any_of(request.rows(), has_values));
}

absl::Status ReadIds(const v1::PredictRequest& request, Query& query) {
  query.id_column = request.id_column();
  const auto& packed = request.packed().ids();
  if (!packed.empty() && packed.size() != query.rows.size()) {
    return Invalid("the request has ", Count(packed.size(), "ID"), " for ",
                   Count(query.rows.size(), "row"));
  }
  for (const std::string& id : packed) query.ids.Add(id);
  if (std::ranges::any_of(request.rows(), [](const v1::Row& row) { return !row.id().empty(); })) {
    for (const v1::Row& row : request.rows()) query.ids.Add(row.id(), /*literal=*/row.id().empty());
  }
  if (query.ids.size() == 0) FindIds(query);
  if (query.ids.size() == query.rows.size() || query.id_column.empty()) return absl::OkStatus();
  return Invalid("id_column is ", Quote(query.id_column), ", but the request has no such column");
}

Cell CellAt(const v1::Column& column, int row) {
  return column.texts().empty() ? Cell::Number(column.numbers(row)) : Cell{column.texts(row)};
}

absl::Status Encode(const v1::PredictRequest& request, const Query& query,
                    const Predictions& predictions, v1::PredictResponse& response) {
  const ServedModel& model = *query.model;
  const v1::Schema& schema = model.predictor->schema();
  response.set_model(model.name);
  response.set_version(model.version);
  response.set_checksum(model.predictor->summary().checksum());
  if (!request.has_packed()) {
    const PredictionWriter writer(schema, predictions);
    for (int row = 0; row < request.rows_size(); ++row) {
      v1::Prediction& prediction = *response.add_predictions();
      if (query.ids.size() > 0) prediction.set_id(std::string(query.ids[row]));
      writer.Write(row, prediction);
    }
    return absl::OkStatus();
  }
  for (size_t row = 0; row < query.ids.size(); ++row) response.add_ids(std::string(query.ids[row]));
  for (OutputColumn& from : ToColumns(schema, predictions)) {
    v1::Column& to = *response.add_columns();
    to.set_name(from.name);
    to.set_kind(KindOf(from));
    to.mutable_numbers()->Add(from.numbers.begin(), from.numbers.end());
    to.mutable_texts()->Reserve(from.texts.size());
    for (std::string& text : from.texts) to.add_texts(std::move(text));
  }
  return absl::OkStatus();
}

}  // namespace farpoint::server
