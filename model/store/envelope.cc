#include "model/store/envelope.h"

#include <zlib.h>

#include <algorithm>

#include "farpoint/v1/model.pb.h"
#include "model/store/footprint.h"

namespace farpoint {
namespace {

// Whether parsing takes memory out of proportion to the bytes. Numbers take about their own size.
// Categories take up to 16 times theirs, and there is room for three million of them.
bool Bloated(const google::protobuf::Message& type, std::string_view bytes) {
  constexpr size_t kMiB = size_t{1} << 20;
  return ParsedFootprint(type, bytes) >
         std::min(32 * kMiB + 16 * bytes.size(), 256 * kMiB + 8 * bytes.size());
}

}  // namespace

uint32_t Crc32(std::string_view bytes, uint32_t so_far) {
  if (bytes.empty()) return so_far;
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string Seal(const std::string& kind, const google::protobuf::MessageLite& content) {
  v1::ModelFile file;
  file.set_kind("farpoint-" + kind);
  file.set_format_version(kFormatVersion);
  file.set_content(content.SerializeAsString());
  file.set_checksum(Crc32(file.content()));
  return file.SerializeAsString();
}

absl::StatusOr<int> Unseal(const std::string& kind, std::string_view bytes,
                           google::protobuf::Message& content) {
  if (bytes.empty()) return Invalid("the file is empty, not a farpoint ", kind);
  v1::ModelFile file;
  // Of a bloated file only the beginning is parsed, which tells its kind.
  const std::string_view parsed = Bloated(file, bytes) ? bytes.substr(0, 64) : bytes;
  const bool whole = file.ParseFromArray(parsed.data(), static_cast<int>(parsed.size())) &&
                     parsed.size() == bytes.size();
  if (file.kind() != "farpoint-" + kind) return Invalid("this is not a farpoint ", kind);
  const auto damaged = [&](const char* sign) {
    return absl::DataLossError(
        absl::StrCat("the ", kind, " is cut short or damaged (", sign, "); copy it again"));
  };
  if (!whole || file.content().empty() || file.format_version() < 1) {
    return damaged("it cannot be parsed");
  }
  if (file.checksum() != Crc32(file.content())) return damaged("its checksum is wrong");
  if (file.format_version() > kFormatVersion) {
    return Invalid("the ", kind, " has format version ", file.format_version(),
                   ", and this farpoint reads up to ", kFormatVersion, "; upgrade farpoint");
  }
  if (Bloated(content, file.content())) {
    return absl::ResourceExhaustedError(absl::StrCat("the file has far more parts than any ", kind,
                                                     " of its size, and would exhaust the memory"));
  }
  if (!content.ParseFromString(file.content())) return damaged("its content cannot be parsed");
  return file.format_version();
}

}  // namespace farpoint
