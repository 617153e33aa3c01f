#include "data/read/byte_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <utility>

namespace farpoint {

ByteStream::ByteStream(std::string name, int descriptor)
    : name_(std::move(name)), descriptor_(descriptor), raw_(1 << 16) {}

ByteStream::~ByteStream() {
  if (gzip_) inflateEnd(gzip_.get());
  close(descriptor_);
}

absl::StatusOr<std::unique_ptr<ByteStream>> ByteStream::Open(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot read " + name);
  std::unique_ptr<ByteStream> stream(new ByteStream(name, descriptor));
  while (stream->end_ < 2 && !stream->drained_) FARPOINT_RETURN_IF_ERROR(stream->Fetch(true));
  if (std::string_view(stream->raw_.data(), stream->end_).starts_with("\x1f\x8b")) {
    stream->gzip_ = std::make_unique<z_stream>();
    if (inflateInit2(stream->gzip_.get(), 16 + MAX_WBITS) != Z_OK) {
      return absl::ResourceExhaustedError("out of memory");
    }
  }
  return stream;
}

absl::Status ByteStream::Fetch(bool wait) {
  if (begin_ == end_) begin_ = end_ = 0;
  pollfd request{descriptor_, POLLIN, 0};
  if (drained_ || poll(&request, 1, wait ? -1 : 0) == 0) return absl::OkStatus();
  const ssize_t count = read(descriptor_, raw_.data() + end_, raw_.size() - end_);
  if (count < 0 && errno != EINTR && errno != EAGAIN) {
    return absl::ErrnoToStatus(errno, "cannot read " + name_);
  }
  end_ += std::max<ssize_t>(count, 0);
  drained_ = count == 0;
  return absl::OkStatus();
}

absl::StatusOr<size_t> ByteStream::Inflate(std::span<char> out) {
  // Tapes and block devices pad a file with zeros, which gzip passes over.
  while (!inside_member_ && begin_ < end_ && raw_[begin_] == 0) ++begin_;
  if (!inside_member_ && begin_ == end_) return 0;
  gzip_->next_in = reinterpret_cast<Bytef*>(raw_.data() + begin_);
  gzip_->avail_in = end_ - begin_;
  gzip_->next_out = reinterpret_cast<Bytef*>(out.data());
  gzip_->avail_out = out.size();
  const int result = inflate(gzip_.get(), Z_SYNC_FLUSH);
  if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
    return absl::DataLossError(name_ + " is a damaged gzip file");
  }
  begin_ = end_ - gzip_->avail_in;
  const size_t count = out.size() - gzip_->avail_out;
  inside_member_ = result != Z_STREAM_END;
  if (!inside_member_) inflateReset(gzip_.get());  // Another member may follow.
  return count;
}

absl::StatusOr<size_t> ByteStream::Read(std::span<char> out, bool wait) {
  if (!peeked_.empty()) {
    const size_t count = peeked_.copy(out.data(), out.size());
    peeked_.erase(0, count);
    return count;
  }
  while (true) {
    size_t count = std::min(out.size(), end_ - begin_);
    if (gzip_) {
      FARPOINT_ASSIGN_OR_RETURN(count, Inflate(out));
    } else {
      std::copy_n(raw_.data() + begin_, count, out.data());
      begin_ += count;
    }
    if (count > 0) return count;
    if (begin_ < end_) continue;
    FARPOINT_RETURN_IF_ERROR(Fetch(wait));
    if (drained_ && inside_member_) {
      return absl::DataLossError(name_ + " is a gzip file that is cut short");
    }
    ended_ = drained_;
    if (ended_ || (!wait && begin_ == end_)) return 0;
  }
}

absl::Status ByteStream::Append(size_t count, std::string& bytes) {
  while (count > 0 && !ended()) {
    const size_t before = bytes.size(), block = std::min(count, raw_.size());
    bytes.resize(before + block);
    FARPOINT_ASSIGN_OR_RETURN(const size_t got, Read({&bytes[before], block}, true));
    bytes.resize(before + got);
    count -= got;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> ByteStream::Peek(size_t count) {
  std::string start;
  while (start.size() < count && !ended() && !start.ends_with('\n') && !start.ends_with('\r')) {
    FARPOINT_RETURN_IF_ERROR(Append(1, start));
  }
  peeked_.insert(0, start);
  return std::string_view{peeked_};
}

}  // namespace farpoint
