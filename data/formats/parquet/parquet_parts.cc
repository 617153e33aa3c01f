// A folder of Parquet files, as Spark, Hive and pyarrow write it.
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "data/read/table_source.h"

namespace farpoint {
namespace {

namespace fs = std::filesystem;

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

// Hive and Athena give their parts no extension, so the first bytes decide.
bool IsParquet(const fs::path& path) {
  std::error_code absent;
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension == ".png" || extension == ".jpg" || extension == ".jpeg" ||
      fs::is_directory(path, absent))
    return false;
  if (extension == ".parquet") return true;
  std::string magic(5, '\0');
  return fs::is_regular_file(path, absent) &&
         std::ifstream(path, std::ios::binary).read(magic.data(), 5) && magic == "PAR1\x15";
}

// The table format whose root is `folder`, or null.
const char* TableFormatOf(const fs::path& folder) {
  std::error_code absent;
  if (fs::exists(folder / "_delta_log", absent)) return "Delta Lake";
  if (fs::exists(folder / ".hoodie", absent)) return "Hudi";
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "metadata", absent)) {
    if (entry.path().string().ends_with(".metadata.json")) return "Iceberg";
  }
  return nullptr;
}

}  // namespace

absl::Status RefuseVersionedTable(const std::vector<TablePart>& parts) {
  std::set<fs::path> seen;
  for (const TablePart& part : parts) {
    fs::path folder = fs::absolute(part.path).lexically_normal().parent_path();
    for (; seen.insert(folder).second; folder = folder.parent_path()) {
      if (const char* format = TableFormatOf(folder)) {
        return Invalid(folder.string(), " is a table of ", format,
                       ", whose files also hold deleted and replaced rows; export its current rows "
                       "as plain Parquet, or read it in Python and pass the Arrow table");
      }
    }
  }
  return absl::OkStatus();
}

std::vector<TablePart> ParquetParts(const std::string& folder) {
  std::vector<TablePart> parts;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    const fs::path& path = entry->path();
    const std::string name = path.filename();
    // Writers keep their checksums, markers and unfinished parts under such names.
    if (name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos)) {
      entry.disable_recursion_pending();
    } else if (IsParquet(path)) {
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
