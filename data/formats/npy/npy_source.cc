// NumPy's .npy files: a magic string, a version, a Python dictionary as text, and the raw elements.
// See numpy.lib.format. Nothing in a file is ever evaluated or unpickled.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "data/read/table_source.h"
#include "data/read/typed_cells.h"
#include "data/table/column_options.h"
#include "farpoint/rows.h"

namespace farpoint {
namespace {

constexpr size_t kMaxHeaderBytes = 10'000;  // NumPy's own limit.
constexpr size_t kMaxTextLength = 1000;     // Of one element.
// For an array that must be held whole: one to train on, or one stored column by column.
constexpr size_t kMaxHeldBytes = 4'000'000'000;

struct ArrayHeader {
  char kind;  // 'f'loat, 'i'nteger, 'u'nsigned, 'b'oolean, or text: 'S' in bytes and 'U' in UTF-32.
  size_t element_bytes;
  bool big_endian, column_major;
  std::vector<size_t> shape;
};

// What stands between `open` and `close` after `key`, in a dictionary without spaces.
std::optional<std::string> ValueOf(const std::string& dictionary, const std::string& key, char open,
                                   char close) {
  const std::string start = absl::StrCat("'", key, "':", std::string(1, open));
  const size_t at = dictionary.find(start);
  if (at == std::string::npos) return std::nullopt;
  const size_t begin = at + start.size(), end = dictionary.find(close, begin);
  if (end == std::string::npos) return std::nullopt;
  return dictionary.substr(begin, end - begin);
}

absl::StatusOr<ArrayHeader> ParseHeader(const std::string& text) {
  const std::string dictionary = absl::StrReplaceAll(text, {{" ", ""}, {"\"", "'"}});
  const auto has = [&](const char* part) { return dictionary.find(part) != std::string::npos; };
  if (has("'descr':[")) return Invalid("holds records with named fields; save it as CSV");
  const std::optional<std::string> type = ValueOf(dictionary, "descr", '\'', '\'');
  const std::optional<std::string> shape = ValueOf(dictionary, "shape", '(', ')');
  const absl::Status damaged = Invalid("is a .npy file with a damaged header");
  if (!type || !shape || type->size() < 2 ||
      has("'fortran_order':True") == has("'fortran_order':False")) {
    return damaged;
  }
  ArrayHeader header{(*type)[1], 0, (*type)[0] == '>', has("'fortran_order':True")};
  if (header.kind == 'O') {
    return Invalid(
        "holds pickled Python objects, which are never read, since they can run code; save it "
        "again after astype(float) or astype(str)");
  }
  for (absl::string_view size : absl::StrSplit(*shape, ',', absl::SkipEmpty())) {
    absl::ConsumeSuffix(&size, "L");  // Python 2's long.
    if (!absl::SimpleAtoi(size, &header.shape.emplace_back())) return damaged;
  }
  size_t size = 0;
  if (!absl::SimpleAtoi(type->substr(2), &size) || size > kMaxTextLength) size = 0;
  const bool whole = header.kind == 'i' || header.kind == 'u' || header.kind == 'b';
  const bool known =
      header.kind == 'S' || header.kind == 'U'
          ? size > 0
          : std::has_single_bit(size) && size <= 8 && (whole || (header.kind == 'f' && size > 1));
  if (!known || std::string_view("<>|").find((*type)[0]) == std::string_view::npos) {
    return Invalid("holds elements of type ", Quote(*type),
                   ", which is not read; save it again after astype(float)");
  }
  header.element_bytes = header.kind == 'U' ? 4 * size : size;
  return header;
}

uint64_t Bits(std::string_view bytes, bool big_endian) {
  uint64_t bits = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    bits = bits << 8 | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return bits;
}

class NpySource : public TableSource {
 public:
  explicit NpySource(std::unique_ptr<ByteStream> stream)
      : stream_(std::move(stream)), origin_{stream_->name(), false} {}

  absl::Status ReadHeader(const SourceOptions& options) {
    FARPOINT_RETURN_IF_ERROR(stream_->Append(8, bytes_));
    if (bytes_.size() < 8 || bytes_[6] < 1 || bytes_[6] > 3) {
      return Refusal("is a .npy file that is damaged or of an unknown version");
    }
    FARPOINT_RETURN_IF_ERROR(Read(bytes_[6] == 1 ? 2 : 4));
    const size_t length = Bits(bytes_, false);
    if (length > kMaxHeaderBytes) return Refusal("is a .npy file with a damaged header");
    FARPOINT_RETURN_IF_ERROR(Read(length));
    absl::StatusOr<ArrayHeader> header = ParseHeader(bytes_);
    if (!header.ok()) return Refusal(header.status().message());
    header_ = *std::move(header);

    std::vector<size_t>& shape = header_.shape;
    // A lone vector is one row if it has a number for each of a model's inputs, or else a column.
    if (shape.size() == 1) {
      const bool one_row = options.header.complete && shape[0] == options.header.names.size();
      shape.insert(one_row ? shape.begin() : shape.end(), 1);
    }
    if (shape.size() != 2) {
      return Refusal("has ", Count(shape.size(), "dimension"), "; reshape it to rows x columns");
    }
    if (shape[1] == 0 || shape[1] > kMaxFeatures) {
      return Refusal("has ", shape[1], " columns; the limit is from 1 to ", kMaxFeatures);
    }
    const size_t most_rows = kMaxHeldBytes / std::max<size_t>(8, header_.element_bytes) / shape[1];
    if (shape[0] > most_rows && (!options.live || header_.column_major)) {
      return Refusal("has ", shape[0], " rows, past the limit of ", most_rows, " at its width");
    }
    for (size_t j = 0; j < shape[1]; ++j) columns_.push_back(absl::StrCat("x", j));
    texts_.resize(shape[1]);
    return absl::OkStatus();
  }

  const RowOrigins::Source& origin() const override { return origin_; }
  const std::vector<std::string>& columns() const override { return columns_; }
  bool is_array() const override { return true; }

  absl::StatusOr<Step> Next(bool /*wait*/, Record& record) override {
    const size_t rows = header_.shape[0], width = columns_.size(), size = header_.element_bytes;
    if (row_ == rows) {
      bytes_.clear();  // Reading to the end also checks gzip's checksum.
      FARPOINT_RETURN_IF_ERROR(stream_->Append(1, bytes_));
      if (bytes_.empty()) return Step::kEnd;
      return Refusal("goes on after the ", Count(rows, "row"), " that it declares");
    }
    if (!header_.column_major) FARPOINT_RETURN_IF_ERROR(Read(width * size));
    if (header_.column_major && row_ == 0) FARPOINT_RETURN_IF_ERROR(Read(rows * width * size));
    record.error.clear();
    record.cells.resize(width);
    for (size_t j = 0; j < width; ++j) {
      const size_t element = header_.column_major ? j * rows + row_ : j;
      record.cells[j] = Decode(std::string_view{bytes_}.substr(element * size, size), texts_[j]);
      if (IsUtf8(record.cells[j].text)) continue;
      record.cells[j] = {};
      record.error = "the text is not Unicode";
    }
    record.line = ++row_;
    return Step::kGot;
  }

 private:
  template <typename... Parts>
  absl::Status Refusal(const Parts&... parts) const {
    return Invalid(origin_.name, " ", parts...);
  }

  absl::Status Read(size_t count) {
    bytes_.clear();
    FARPOINT_RETURN_IF_ERROR(stream_->Append(count, bytes_));
    return bytes_.size() == count ? absl::OkStatus() : Refusal("is a .npy file that is cut short");
  }

  // `text` holds the cell's text, if it has any.
  Cell Decode(std::string_view bytes, std::string& text) const {
    if (header_.kind == 'S' || header_.kind == 'U') {
      text.assign(header_.kind == 'S' ? bytes : "");
      for (size_t at = 0; at < bytes.size() && header_.kind == 'U'; at += 4) {
        AppendUtf8(Bits(bytes.substr(at, 4), header_.big_endian), text);
      }
      text.resize(std::min(text.find('\0'), text.size()));
      return {text};
    }
    const uint64_t bits = Bits(bytes, header_.big_endian);
    if (header_.kind == 'f') {
      return Cell::Number(bytes.size() == 8   ? std::bit_cast<double>(bits)
                          : bytes.size() == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                              : FromHalf(bits));
    }
    const int unused = 64 - 8 * bytes.size();
    const int64_t integer = static_cast<int64_t>(bits << unused) >> unused;
    return header_.kind == 'i' ? IntegerCell(integer, text) : IntegerCell(bits, text);
  }

  std::unique_ptr<ByteStream> stream_;
  RowOrigins::Source origin_;
  ArrayHeader header_;
  std::vector<std::string> columns_, texts_;
  std::string bytes_;  // One row or, if it is stored column by column, the whole array.
  size_t row_ = 0;
};

}  // namespace

OpenedSource OpenNpy(std::unique_ptr<ByteStream> stream, const SourceOptions& options) {
  auto source = std::make_unique<NpySource>(std::move(stream));
  FARPOINT_RETURN_IF_ERROR(source->ReadHeader(options));
  return source;
}

}  // namespace farpoint
