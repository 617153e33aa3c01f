#include "data/read/line_reader.h"

#include <algorithm>
#include <cstring>

namespace farpoint {
namespace {

constexpr size_t kMostCopied = 4 * kMaxLineBytes;

// The first line end or brace at or after `from`, or else the size of `text`. Searching in windows
// keeps the cost linear when one of the bytes never occurs.
size_t FindStop(std::string_view text, size_t from, bool to_brace) {
  constexpr size_t kWindow = 256;
  for (; from < text.size(); from += kWindow) {
    const std::string_view window = text.substr(from, kWindow);
    size_t stop = window.find('\n');
    stop = std::min(stop, window.substr(0, stop).find('\r'));
    if (to_brace) stop = std::min(stop, window.substr(0, stop).find('}'));
    if (stop != std::string_view::npos) return from + stop;
  }
  return text.size();
}

}  // namespace

absl::StatusOr<size_t> LineReader::Fill(bool wait) {
  constexpr size_t kBlock = 1 << 16;
  if (released_ > base_) {
    std::memmove(buffer_.data(), buffer_.data() + (released_ - base_), end_ - released_);
    base_ = released_;
  }
  buffer_.resize(std::max(buffer_.size(), end_ - base_ + kBlock));
  FARPOINT_ASSIGN_OR_RETURN(const size_t count,
                            stream_->Read({buffer_.data() + (end_ - base_), kBlock}, wait));
  end_ += count;
  return count;
}

void LineReader::Release() {
  if (copying_ && copy_.size() <= kMostCopied)
    copy_.append(buffer_, released_ - base_, position_.offset - released_);
  released_ = position_.offset;
}

absl::Status LineReader::TakeCopy(std::string& bytes, size_t& last) {
  if (copy_.size() > kMostCopied) {
    return Invalid(Place(position_.line), ": the lines above that are no rows pass the limit of ",
                   kMostCopied >> 20, " MiB");
  }
  last = copy_.size();
  Release();
  if (std::exchange(copy_begins_in_long_line_, position_.in_long_line)) {
    size_t tail = std::min(copy_.find_first_of("\r\n"), copy_.size());
    tail += copy_.compare(tail, 2, "\r\n") == 0 ? 2 : 1;
    copy_.erase(0, tail);
    last -= std::min(last, tail);
  }
  bytes.swap(copy_);
  copy_.clear();
  return absl::OkStatus();
}

absl::StatusOr<Step> LineReader::Next(bool wait, std::string_view& line, bool to_brace) {
  for (size_t stop = 0;;) {
    std::string_view rest(buffer_.data() + (position_.offset - base_), end_ - position_.offset);
    if (position_.after_cr && !rest.empty()) {
      position_.after_cr = false;
      position_.offset += rest[0] == '\n' ? 1 : 0;
      continue;
    }
    stop = FindStop(rest, stop, to_brace && !position_.in_long_line);
    if (position_.in_long_line && stop < rest.size()) {
      position_ = {position_.offset + stop + 1, position_.line, rest[stop] == '\r'};
      stop = 0;
      continue;
    }
    if (position_.in_long_line) {
      end_ = position_.offset;  // As if these bytes had never come.
      rest = {};
      stop = 0;
    } else if (stop > kMaxLineBytes) {
      line = rest.substr(0, kMaxLineBytes + 1);
      position_ = {position_.offset + line.size(), position_.line + 1, false, true};
      return Step::kGot;
    } else if (copying_ && rest.substr(stop).starts_with("\r\n")) {
      line = rest.substr(0, stop);
      position_ = {position_.offset + stop + 2, position_.line + 1};
      return Step::kGot;
    } else if (stop < rest.size() &&
               !(copying_ && rest.substr(stop) == "\r" && !stream_->ended())) {
      // A copy waits for the byte after a CR, so that no line is parted from its LF.
      const bool brace = rest[stop] == '}';
      line = rest.substr(0, brace ? stop + 1 : stop);
      position_ = {position_.offset + stop + 1, position_.line + !brace, rest[stop] == '\r'};
      return Step::kGot;
    }
    if (stream_->ended()) {
      line = rest;
      position_.offset = end_;
      return rest.empty() ? Step::kEnd : Step::kGot;
    }
    FARPOINT_ASSIGN_OR_RETURN(const size_t count, Fill(wait));
    if (count == 0 && !stream_->ended()) return Step::kPending;
  }
}

}  // namespace farpoint
