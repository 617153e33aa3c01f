#include "server/monitoring/row_format.h"

namespace farpoint::server {
namespace {

std::vector<std::string> ColumnsOf(const v1::Schema& schema) {
  std::vector<std::string> names = FeatureNames(schema);
  names.insert(names.end(), schema.targets().begin(), schema.targets().end());
  names.push_back(schema.group());
  return names;
}

}  // namespace

RowFormat::RowFormat(const v1::Schema& schema, const std::vector<OutputColumn>& columns)
    : model_columns_(ColumnsOf(schema)), answers_(OutputFormat::kJsonLines, {}, Renamed(columns)) {}

std::string RowFormat::Reserve(std::string name) {
  while (!model_columns_.Candidates(name).empty()) name.insert(0, "served_");
  fields_.insert(name);
  return name;
}

std::vector<OutputColumn> RowFormat::Renamed(const std::vector<OutputColumn>& columns) {
  std::vector<OutputColumn> renamed;
  renamed.reserve(columns.size());
  for (const OutputColumn& column : columns) renamed.push_back({Reserve(column.name), column.kind});
  return renamed;
}

std::string RowFormat::Opening(const ServedModel& model) const {
  std::string text = "{";
  AppendMember(time_, {LogTime(std::chrono::system_clock::now())}, text);
  AppendMember(model_, {model.name}, text);
  AppendMember(version_, {std::to_string(model.version), Cell::Type::kLiteral}, text);
  return text;
}

void RowFormat::AppendRow(const Query& query, const std::vector<OutputColumn>& columns, size_t row,
                          SentColumns& sent, std::string& out) const {
  // Even without one, so that labels can be joined to any file of the log.
  AppendValue(IdOf(query, row), out += id_key_);
  bool has_id_column = query.id_column.empty() || fields_.contains(query.id_column);
  size_t place = 0;
  query.sent.for_each_cell(row, [&](const std::string& name, const Cell& cell) {
    if (name.empty()) return;
    SentColumn& column = place < sent.size() ? sent[place] : sent.emplace_back();
    ++place;
    if (column.name != name) {
      column = {name, Key(fields_.contains(name) ? "input_" + name : name), name == id_,
                name == query.id_column};
    }
    has_id_column |= column.is_id_column;
    if (column.is_id && query.ids.size() > 0 && query.ids[row] == cell.ToString()) return;
    AppendValue(cell, out += column.key);
  });
  if (!has_id_column && query.ids.size() > 0) AppendMember(query.id_column, IdOf(query, row), out);
  AppendPixels(query, row, out);
  // The answers' opening brace takes the place of the last comma, and then becomes one.
  out.pop_back();
  const size_t brace = out.size();
  answers_.AppendRow({}, columns, row, out);
  out[brace] = ',';
}

}  // namespace farpoint::server
