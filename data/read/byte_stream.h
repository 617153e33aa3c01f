#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/status.h"

struct z_stream_s;

namespace farpoint {

// The bytes of a file or of standard input, inflated if they are gzip. Unlike gzread, it hands over
// what a slow pipe has delivered so far.
class ByteStream {
 public:
  // "-" is standard input.
  static absl::StatusOr<std::unique_ptr<ByteStream>> Open(const std::string& path);
  ~ByteStream();

  // The path, or "standard input".
  const std::string& name() const { return name_; }
  bool ended() const { return ended_ && peeked_.empty(); }

  // Fills some of `out`. 0 bytes mean the end or, without `wait`, that none are ready.
  absl::StatusOr<size_t> Read(std::span<char> out, bool wait);

  // Appends `count` bytes, unless the stream ends first. Memory grows with the bytes that come, not
  // with a count that a header claims.
  absl::Status Append(size_t count, std::string& bytes);

  // The first `count` bytes, which are still to be read. So that a slow pipe is not kept waiting,
  // there may be fewer if they hold a line's end.
  absl::StatusOr<std::string_view> Peek(size_t count);

 private:
  ByteStream(std::string name, int descriptor);
  absl::Status Fetch(bool wait);
  absl::StatusOr<size_t> Inflate(std::span<char> out);

  std::string name_;
  int descriptor_;
  std::string peeked_;
  std::vector<char> raw_;
  size_t begin_ = 0, end_ = 0;        // The unread part of raw_.
  std::unique_ptr<z_stream_s> gzip_;  // Null for plain bytes.
  bool inside_member_ = false, drained_ = false, ended_ = false;
};

}  // namespace farpoint
