#include "data/write/table_writer.h"

#include <csv.h>
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>

#include "absl/strings/match.h"
#include "data/read/text_format.h"

namespace farpoint {
namespace {

void AppendCsvText(std::string_view text, char separator, std::string& out) {
  std::string guarded;
  if (IsFormula(text)) text = guarded.append("'").append(text);
  // Unquoted, a row that begins like a comment would be read as one.
  if (text.find_first_of("\"\r\n") == std::string_view::npos &&
      text.find(separator) == std::string_view::npos && !IsRemark(text)) {
    out += text;
    return;
  }
  const size_t start = out.size(), room = 2 * text.size() + 2;
  out.resize(start + room);
  out.resize(start + csv_write(&out[start], room, text.data(), text.size()));
}

void AppendJsonText(std::string_view text, std::string& out) {
  out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

// {fmt} finds the shortest digits in half the time of this std::to_chars.
void AppendNumber(double value, std::string& out) {
  std::array<char, 32> digits;
  out.append(digits.data(),
             fmt::format_to(digits.data(), FMT_COMPILE("{}"), value) - digits.data());
}

std::optional<OutputFormat> FormatOfName(const std::string& path) {
  const auto ends = [&](const char* extension) {
    return absl::EndsWithIgnoreCase(path, extension);
  };
  if (ends(".csv")) return OutputFormat::kCsv;
  if (ends(".jsonl") || ends(".ndjson")) return OutputFormat::kJsonLines;
  return ends(".parquet") ? std::optional(OutputFormat::kParquet) : std::nullopt;
}

std::vector<std::string> OutputNames(const std::vector<std::string>& kept,
                                     const std::vector<OutputColumn>& columns) {
  std::set<std::string> taken;
  for (const OutputColumn& column : columns) taken.insert(column.name);
  std::vector<std::string> names = kept;
  std::vector<std::string*> clashing;
  for (std::string& name : names) {
    if (!taken.insert(name).second) clashing.push_back(&name);
  }
  for (std::string* name : clashing) {
    const std::string prefixed = "input_" + *name;
    *name = prefixed;
    for (int copy = 2; !taken.insert(*name).second; ++copy) {
      *name = absl::StrCat(prefixed, "_", copy);
    }
  }
  for (const OutputColumn& column : columns) names.push_back(column.name);
  return names;
}

TableWriter::TableWriter(OutputFormat format, const std::vector<std::string>& kept,
                         const std::vector<OutputColumn>& columns, char separator)
    : json_(format == OutputFormat::kJsonLines), separator_(separator), kept_(kept.size()) {
  for (const std::string& name : OutputNames(kept, columns)) {
    std::string opening = !openings_.empty() ? std::string(1, separator) : json_ ? "{" : "";
    if (json_) {
      AppendJsonText(name, opening);
      opening += ':';
    } else {
      AppendCsvText(name, separator, header_ += opening);
    }
    openings_.push_back(opening);
  }
  if (!json_) header_ += '\n';
}

void TableWriter::AppendRow(const Cells& kept, const std::vector<OutputColumn>& columns, size_t row,
                            std::string& out) const {
  const std::string_view absent = json_ ? "null" : "";
  const auto append_text = [&](std::string_view text) {
    json_ ? AppendJsonText(text, out) : AppendCsvText(text, separator_, out);
  };
  auto opening = openings_.begin();
  const auto open_cell = [&] {
    const std::string& text = *opening++;
    text.size() == 1 ? out += text[0] : out += text;  // One byte goes much quicker alone.
  };
  for (size_t i = row * kept_; i < (row + 1) * kept_; ++i) {
    open_cell();
    if (kept.literal(i)) {
      out += kept[i].empty() ? absent : kept[i];
    } else {
      append_text(kept[i]);
    }
  }
  for (const OutputColumn& column : columns) {
    open_cell();
    const bool text = column.kind == OutputColumn::Kind::kText;
    if (text ? column.texts[row].empty() : std::isnan(column.numbers[row])) {
      out += absent;
    } else if (text) {
      append_text(column.texts[row]);
    } else if (column.kind == OutputColumn::Kind::kFlag) {
      out += column.numbers[row] != 0 ? "true" : "false";
    } else {
      constexpr double kLargest = std::numeric_limits<double>::max();  // JSON has no infinity.
      const double number = column.numbers[row];
      AppendNumber(json_ ? std::clamp(number, -kLargest, kLargest) : number, out);
    }
  }
  out += json_ ? "}\n" : "\n";
}

}  // namespace farpoint
