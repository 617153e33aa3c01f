// Tells a file's format from its first bytes.
#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>
#include <utility>

#include "data/formats/arrow/arrow_source.h"
#include "data/formats/parquet/parquet.h"
#include "data/read/table_source.h"

namespace farpoint {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view magic;
  OpenedSource (*open)(std::unique_ptr<ByteStream>, const SourceOptions&);
  // For a format that is not read: what the file is, and what to do.
  const char* advice = nullptr;
};

constexpr const char* kPickleAdvice =
    "a Python pickle, which is never read, since it can run code; save the data as CSV or .npy";
constexpr const char* kUtf16Advice =
    "UTF-16 text, as Excel's Unicode Text and PowerShell write it; save it as CSV in UTF-8, or "
    "pipe it in, as with iconv -f UTF-16 -t UTF-8 FILE | farpoint ... -";
constexpr const char* kImageAdvice = "an image, not a table; images need a model of images";

constexpr auto kFormats = std::to_array<Format>({
    {"\x93NUMPY", OpenNpy},
    {"PARE\x15", nullptr, "an encrypted Parquet file, which is not read"},
    {"ARROW1\0"sv, nullptr,
     "an Arrow or Feather file, which is not read; convert it to CSV or Parquet"},
    {"Obj\x01", nullptr, "an Avro file, which is not read; convert it to CSV"},
    {"\x89HDF", nullptr, "an HDF5 file, which is not read; save the data as CSV or .npy"},
    {"SQLite format 3", nullptr, "an SQLite database; export a table with sqlite3 -csv -header"},
    {"PK\x03\x04", nullptr,
     "a zip archive, such as an Excel workbook (.xlsx) or NumPy's .npz; save the sheet as CSV in "
     "UTF-8, or unzip the archive and give a file from it"},
    {"\xd0\xcf\x11\xe0", nullptr, "an Excel workbook (.xls); save the sheet as CSV in UTF-8"},
    {"\xfd"
     "7zXZ",
     nullptr, "compressed with xz; pipe it in, as with xz -dc FILE | farpoint ... -"},
    {"\x28\xb5\x2f\xfd", nullptr,
     "compressed with zstd; pipe it in, as with zstd -dc FILE | farpoint ... -"},
    {"BZh91AY&SY", nullptr,
     "compressed with bzip2; pipe it in, as with bzip2 -dc FILE | farpoint ... -"},
    {"\x80\x02", nullptr, kPickleAdvice},
    {"\x80\x03", nullptr, kPickleAdvice},
    {"\x80\x04", nullptr, kPickleAdvice},
    {"\x80\x05", nullptr, kPickleAdvice},
    {"\xff\xfe", nullptr, kUtf16Advice},
    {"\xfe\xff", nullptr, kUtf16Advice},
    {"\x89PNG", nullptr, kImageAdvice},
    {"\xff\xd8\xff", nullptr, kImageAdvice},
    {"\0\0\x08"sv, nullptr,
     "an IDX file, not a table; to train on its images, give the IDX file of their labels too"},
    {"", OpenText},
});

OpenedSource OpenParquet(const TablePart& part) {
  ArrowArrayStream stream{};
  FARPOINT_RETURN_IF_ERROR(ReadParquet(part.path, stream));
  return OpenArrow(part, stream);
}

}  // namespace

OpenedSource OpenTable(const TablePart& part, const SourceOptions& options) {
  std::error_code absent;
  if (std::filesystem::is_directory(part.path, absent)) return FolderIsNoTable(part.path);
  FARPOINT_ASSIGN_OR_RETURN(std::unique_ptr<ByteStream> stream, ByteStream::Open(part.path));
  constexpr size_t kTarMagicAt = 257;
  const bool is_file = std::filesystem::is_regular_file(part.path, absent);
  FARPOINT_ASSIGN_OR_RETURN(const std::string_view start, stream->Peek(is_file ? 512 : 16));
  if (start.find('\0') < kTarMagicAt && start.find("ustar", kTarMagicAt) == kTarMagicAt) {
    return Invalid(stream->name(),
                   " is a tar archive; unpack it with tar -xf, and give the tables in it");
  }
  if (start.starts_with("PAR1\x15")) {
    if (is_file) return OpenParquet(part);
    return Invalid(stream->name(), " is Parquet, which is read from its end; give the file's name");
  }
  const Format* format = kFormats.data();
  while (!start.starts_with(format->magic)) ++format;
  if (!format->open) return Invalid(stream->name(), " is ", format->advice);
  return format->open(std::move(stream), options);
}

std::vector<TablePart> TableParts(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<TablePart> parts = ParquetParts(folder);
  if (!parts.empty()) return parts;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) continue;
    if (entry->path().extension() != ".jsonl") return {};  // It may describe the images beside it.
    parts.push_back({entry->path()});
  }
  if (error) return {};
  std::ranges::sort(parts, {}, &TablePart::path);
  return parts;
}

absl::Status FolderIsNoTable(const std::string& folder) {
  return Invalid(folder,
                 " is a folder, which is read as images; give tables by their files, as in ",
                 (std::filesystem::path(folder) / "*.csv").string());
}

}  // namespace farpoint
