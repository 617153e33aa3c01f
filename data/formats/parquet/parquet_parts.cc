// A folder of Parquet files, as Spark, Hive and pyarrow write it.
#include <algorithm>
#include <cstring>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "data/read/table_source.h"

namespace farpoint {
namespace {

// The value in a folder's name, whose odd bytes are written as in %2F.
std::string PartitionValue(const std::string& text) {
  if (text == "__HIVE_DEFAULT_PARTITION__") return "";
  std::string value;
  for (size_t i = 0; i < text.size(); ++i) {
    std::string byte;
    const bool escaped = text[i] == '%' && absl::CUnescape("\\x" + text.substr(i + 1, 2), &byte);
    value += escaped ? byte : text.substr(i, 1);
    if (escaped) i += 2;
  }
  return value;
}

// As in part-2 before part-10.
bool InNaturalOrder(const TablePart& a, const TablePart& b) {
  return strverscmp(a.path.c_str(), b.path.c_str()) < 0;
}

}  // namespace

std::vector<TablePart> ParquetParts(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<TablePart> parts;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    const fs::path& path = entry->path();
    const std::string name = path.filename();
    // Writers keep their checksums, markers and unfinished parts under such names.
    if (name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos)) {
      entry.disable_recursion_pending();
    } else if (path.extension() == ".parquet" && !entry->is_directory(error)) {
      TablePart& part = parts.emplace_back(TablePart{path});
      for (const std::string step : path.parent_path().lexically_relative(folder)) {
        const size_t sign = step.find('=');
        if (sign == std::string::npos) continue;
        part.partition.emplace_back(PartitionValue(step.substr(0, sign)),
                                    PartitionValue(step.substr(sign + 1)));
      }
    }
  }
  if (error) return {};  // Some of the parts would pass for the whole table.
  std::ranges::sort(parts, InNaturalOrder);
  return parts;
}

}  // namespace farpoint
