#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "data/read/byte_stream.h"
#include "data/read/table_source.h"
#include "farpoint/status.h"

namespace farpoint {

inline constexpr size_t kMaxLineBytes = size_t{4} << 20;

inline std::string LineTooLong() {
  return absl::StrCat("the line is longer than the limit of ", kMaxLineBytes >> 20, " MiB");
}

// Lines that end in LF, CRLF or CR. A reader may look ahead and come back, even on a pipe.
class LineReader {
 public:
  struct Position {
    size_t offset = 0;
    size_t line = 1;
    bool after_cr = false;
    bool in_long_line = false;  // What is left of it is still to be passed over.
  };

  // A `copying` reader keeps the bytes that it releases, for TakeCopy.
  explicit LineReader(std::unique_ptr<ByteStream> stream, bool copying = false)
      : stream_(std::move(stream)), copying_(copying) {}

  const std::string& name() const { return stream_->name(); }
  // As in "readings.csv, line 41".
  std::string Place(size_t line) const { return absl::StrCat(name(), ", line ", line); }

  // Gives the next line without its end, valid until the next call. With `to_brace` it stops
  // early, just after a closing brace. A line past kMaxLineBytes is cut one byte beyond that.
  absl::StatusOr<Step> Next(bool wait, std::string_view& line, bool to_brace = false);

  Position position() const { return position_; }
  // Goes back to any position since the last Release.
  void Rewind(Position position) { position_ = position; }
  void Release();
  // Gives the bytes that were read since the last call, with their line ends, and sets `last` to
  // where those since the last Release begin. Fails if the others were too many to keep.
  absl::Status TakeCopy(std::string& bytes, size_t& last);

 private:
  absl::StatusOr<size_t> Fill(bool wait);

  std::unique_ptr<ByteStream> stream_;
  std::string buffer_;  // Begins at offset base_, and is filled up to offset end_.
  size_t base_ = 0, end_ = 0, released_ = 0;
  Position position_;
  bool copying_;
  std::string copy_;
  bool copy_begins_in_long_line_ = false;
};

}  // namespace farpoint
