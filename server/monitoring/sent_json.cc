#include "server/monitoring/sent_json.h"

#include <algorithm>
#include <cmath>

#include "absl/time/time.h"
#include "data/write/table_writer.h"
#include "server/codec/json.h"

namespace farpoint::server {
namespace {

void AppendJsonText(std::string_view text, std::string& out) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += Dump(text);
  }
}

void AppendJsonNumber(double number, std::string& out) {
  if (std::abs(number) < 1e16) return AppendNumber(number, out);
  if (std::isinf(number)) return AppendJsonText(number > 0 ? "inf" : "-inf", out);
  out += std::isnan(number) ? "null" : FormatNumber(number);  // A long ID gets no exponent.
}

}  // namespace

std::string Key(std::string_view name) {
  std::string key;
  AppendJsonText(name, key);
  return key += ':';
}

void AppendValue(const Cell& cell, std::string& out) {
  if (cell.type == Cell::Type::kNumber) {
    AppendJsonNumber(cell.number, out);
  } else if (cell.type == Cell::Type::kText) {
    AppendJsonText(cell.text, out);
  } else {
    out += cell.text.empty() ? "null" : cell.text;
  }
  out += ',';
}

void AppendMember(const std::string& name, const Cell& cell, std::string& out) {
  AppendValue(cell, out += Key(name));
}

Cell IdOf(const Query& query, size_t row) {
  if (query.ids.size() == 0) return Cell::Number(kMissing);
  return {query.ids[row], query.ids.literal(row) ? Cell::Type::kLiteral : Cell::Type::kText};
}

void AppendPixels(const Query& query, size_t row, std::string& out) {
  if (!query.model->predictor->schema().has_image()) return;
  out += R"("values":[)";
  for (const double pixel : query.rows[row]) {
    AppendJsonNumber(pixel, out);
    out += ',';
  }
  out.back() = ']';
  out += ',';
}

std::string LogTime(std::chrono::system_clock::time_point time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

}  // namespace farpoint::server
