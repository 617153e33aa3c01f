#include "server/codec/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

namespace farpoint::server {

absl::Status TooLarge(size_t max_bytes) {
  return absl::ResourceExhaustedError(absl::StrCat("the request is larger than the limit of ",
                                                   max_bytes, " bytes; send smaller batches"));
}

absl::StatusOr<std::string> Inflate(std::string_view bytes, size_t max_bytes,
                                    MemoryBudget::Share& memory) {
  constexpr int kEitherHeader = MAX_WBITS + 32;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream, inflateEnd);
  std::string text;
  std::array<char, 1 << 14> block;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      return Invalid("the request is not valid gzip or deflate: it is cut short, damaged or plain");
    }
    const size_t size = block.size() - stream.avail_out;
    if (text.size() + size > max_bytes) return TooLarge(max_bytes);
    FARPOINT_RETURN_IF_ERROR(Append({block.data(), size}, text, memory));
    if (result != Z_STREAM_END) continue;
    if (stream.avail_in == 0) return text;
    inflateReset(&stream);  // gzip may have several members.
  }
}

absl::Status Append(std::string_view more, std::string& text, MemoryBudget::Share& memory) {
  if (const size_t size = text.size() + more.size(); size > text.capacity()) {
    const size_t capacity = std::max(size, 2 * text.capacity());
    FARPOINT_RETURN_IF_ERROR(memory.Hold(capacity - text.capacity()));
    text.reserve(capacity);
  }
  text += more;
  return absl::OkStatus();
}

}  // namespace farpoint::server
