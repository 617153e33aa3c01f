#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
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
  bool ended() const { return ended_; }

  // Fills some of `out`. 0 bytes mean the end or, without `wait`, that none are ready.
  absl::StatusOr<size_t> Read(std::span<char> out, bool wait);

  // Fills `out`, unless the stream ends first.
  absl::StatusOr<size_t> ReadFully(std::span<char> out);

 private:
  ByteStream(std::string name, int descriptor);
  absl::Status Fetch(bool wait);
  absl::StatusOr<size_t> Inflate(std::span<char> out);

  std::string name_;
  int descriptor_;
  std::vector<char> raw_;
  size_t begin_ = 0, end_ = 0;        // The unread part of raw_.
  std::unique_ptr<z_stream_s> gzip_;  // Null for plain bytes.
  bool inside_member_ = false, drained_ = false, ended_ = false;
};

}  // namespace farpoint
