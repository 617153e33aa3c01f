#include "data/formats/arrow/arrow_cells.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "data/read/typed_cells.h"

namespace farpoint {
namespace {

// Buffers need not be aligned.
template <typename T>
T Element(const ArrowArray& array, size_t row, int buffer = 1) {
  T value;
  std::memcpy(&value,
              static_cast<const char*>(array.buffers[buffer]) + (array.offset + row) * sizeof(T),
              sizeof(T));
  return value;
}

bool Bit(const ArrowArray& array, int buffer, size_t row) {
  const size_t at = array.offset + row;
  return static_cast<const uint8_t*>(array.buffers[buffer])[at / 8] >> at % 8 & 1;
}

bool IsNull(const ArrowArray& array, size_t row) {
  return array.null_count != 0 && array.buffers[0] && !Bit(array, 0, row);
}

// Cells from `make(row, buffer)`, but for the nulls.
template <typename Make>
CellReader Valid(const ArrowArray& array, Make make) {
  return [&array, make](size_t row, CellBuffer& buffer) -> Cell {
    return IsNull(array, row) ? kNullCell : make(row, buffer);
  };
}

// Cells from `make(element, buffer)`.
template <typename T, typename Make>
CellReader Elements(const ArrowArray& array, Make make) {
  return Valid(array, [&array, make](size_t row, CellBuffer& buffer) {
    return make(Element<T>(array, row), buffer);
  });
}

template <typename T>
CellReader Integers(const ArrowArray& array) {
  return Elements<T>(array, [](T x, CellBuffer& buffer) { return IntegerCell(+x, buffer.text); });
}

template <typename T>
CellReader Floats(const ArrowArray& array) {
  return Elements<T>(array, [](T x, CellBuffer&) { return Cell::Number(x); });
}

Cell TextCell(const void* bytes, int64_t begin, size_t size, CellBuffer& buffer) {
  const std::string_view text(static_cast<const char*>(bytes) + begin, size);
  if (IsUtf8(text)) return {text};
  buffer.fault = "holds bytes that are not UTF-8 text";
  return kNullCell;
}

template <typename Offset>
CellReader Texts(const ArrowArray& array) {
  return Valid(array, [&array](size_t row, CellBuffer& buffer) {
    const Offset begin = Element<Offset>(array, row);
    return TextCell(array.buffers[2], begin, Element<Offset>(array, row + 1) - begin, buffer);
  });
}

// Text of up to 12 bytes stands in the view itself, after its size.
CellReader TextViews(const ArrowArray& array) {
  struct View {
    int32_t size, prefix, buffer, begin;
  };
  return Valid(array, [&array](size_t row, CellBuffer& buffer) {
    const auto view = Element<View>(array, row);
    return view.size > 12 ? TextCell(array.buffers[2 + view.buffer], view.begin, view.size, buffer)
                          : TextCell(array.buffers[1], (array.offset + row) * sizeof(View) + 4,
                                     view.size, buffer);
  });
}

// Such bytes are nearly always a UUID or a hash.
CellReader FixedBytes(const ArrowArray& array, size_t size) {
  return Valid(array, [&array, size](size_t row, CellBuffer& buffer) {
    const char* bytes = static_cast<const char*>(array.buffers[1]) + (array.offset + row) * size;
    buffer.text = absl::BytesToHexString({bytes, size});
    return Cell{buffer.text};
  });
}

Cell DecimalCell(absl::int128 digits, int scale, CellBuffer& buffer) {
  const auto number = static_cast<double>(digits);
  if (std::abs(number) < 1e15 && scale >= 0) return Cell::Number(number / std::pow(10, scale));
  buffer.text = absl::StrFormat("%d", digits);
  if (scale != 0) absl::StrAppend(&buffer.text, "e", -scale);
  return Cell{buffer.text, Cell::Type::kLiteral};
}

template <typename T>
CellReader Decimals(const ArrowArray& array, int scale) {
  return Elements<T>(
      array, [scale](T digits, CellBuffer& buffer) { return DecimalCell(digits, scale, buffer); });
}

// Past 38 digits, only those that a double holds are kept.
CellReader WideDecimals(const ArrowArray& array, int scale) {
  struct Digits {
    absl::int128 low, high;
  };
  return Elements<Digits>(array, [scale](Digits digits, CellBuffer& buffer) {
    // value = high 2^128 + unsigned(low), and unsigned(low) = low + 2^128 if low is negative.
    const double high = static_cast<double>(digits.high) + (digits.low < 0);
    if (high == 0) return DecimalCell(digits.low, scale, buffer);
    return Cell::Number((std::ldexp(high, 128) + static_cast<double>(digits.low)) /
                        std::pow(10, scale));
  });
}

// `parameters` are PRECISION,SCALE[,BITS].
CellReader Decimals(const ArrowArray& array, const std::string& parameters) {
  const std::vector<std::string> parts = absl::StrSplit(parameters + ",128", ',');
  const int scale = std::stoi(parts.at(1));
  if (parts.at(2) == "32") return Decimals<int32_t>(array, scale);
  if (parts[2] == "64") return Decimals<int64_t>(array, scale);
  if (parts[2] == "256") return WideDecimals(array, scale);
  return parts[2] == "128" ? Decimals<absl::int128>(array, scale) : nullptr;
}

int64_t TicksPerSecond(char unit) {
  return unit == 's' ? 1 : unit == 'm' ? 1000 : unit == 'u' ? 1'000'000 : 1'000'000'000;
}

// A zone is a name or an offset. One that this system does not know still leaves the moment right.
absl::TimeZone ZoneOf(const std::string& name) {
  absl::TimeZone zone;
  absl::Time midnight;
  if (!absl::ParseTime("%Ez", name, &midnight, nullptr)) {
    absl::LoadTimeZone(name, &zone);
    return zone;
  }
  return absl::FixedTimeZone(-absl::ToUnixSeconds(midnight));
}

CellReader Timestamps(const ArrowArray& array, int64_t per_second, const std::string& zone_name) {
  const auto zone = zone_name.empty() ? std::nullopt : std::optional(ZoneOf(zone_name));
  return Elements<int64_t>(array, [=](int64_t ticks, CellBuffer& buffer) {
    std::optional<int> offset;
    if (zone) offset = zone->At(absl::UnixEpoch() + absl::Seconds(ticks) / per_second).offset;
    return TimeCell(ticks, per_second, offset, buffer.text);
  });
}

template <typename T>
CellReader Dates(const ArrowArray& array, int64_t per_day) {
  return Elements<T>(array, [per_day](T ticks, CellBuffer& buffer) {
    const std::string_view time = TimeCell(ticks / per_day * 86400, 1, {}, buffer.text).text;
    return Cell{time.substr(0, time.find(' '))};
  });
}

template <typename T>
CellReader TimesOfDay(const ArrowArray& array, int64_t per_second) {
  return Elements<T>(array, [per_second](T ticks, CellBuffer& buffer) {
    const std::string_view time = TimeCell(ticks, per_second, {}, buffer.text).text;
    return Cell{time.substr(time.find(' ') + 1)};
  });
}

// `format` is t, a letter for the kind, one for the unit, and perhaps a zone.
CellReader Temporal(const ArrowArray& array, const std::string& format) {
  const char kind = format[1], unit = format[2];
  const int64_t per_second = TicksPerSecond(unit);
  if (kind == 's') return Timestamps(array, per_second, format.substr(4));
  if (kind == 'd') return unit == 'D' ? Dates<int32_t>(array, 1) : Dates<int64_t>(array, 86400'000);
  if (kind == 't') {
    return per_second <= 1000 ? TimesOfDay<int32_t>(array, per_second)
                              : TimesOfDay<int64_t>(array, per_second);
  }
  if (kind != 'D') return nullptr;
  return Elements<int64_t>(array, [per_second](int64_t duration, CellBuffer&) {
    return Cell::Number(static_cast<double>(duration) / static_cast<double>(per_second));
  });
}

CellReader PlainCells(const std::string& format, const ArrowArray& array) {
  switch (format[0]) {
    case 'n':
      return [](size_t, CellBuffer&) { return kNullCell; };
    case 'b':
      return Valid(array, [&array](size_t row, CellBuffer&) {
        return Cell{Bit(array, 1, row) ? "true" : "false", Cell::Type::kLiteral};
      });
    // clang-format off
    case 'c': return Integers<int8_t>(array);
    case 'C': return Integers<uint8_t>(array);
    case 's': return Integers<int16_t>(array);
    case 'S': return Integers<uint16_t>(array);
    case 'i': return Integers<int32_t>(array);
    case 'I': return Integers<uint32_t>(array);
    case 'l': return Integers<int64_t>(array);
    case 'L': return Integers<uint64_t>(array);
    case 'f': return Floats<float>(array);
    case 'g': return Floats<double>(array);
    case 'u': case 'z': return Texts<int32_t>(array);
    case 'U': case 'Z': return Texts<int64_t>(array);
    case 'v': return TextViews(array);
    case 'w': return FixedBytes(array, std::stoi(format.substr(2)));
    case 'd': return Decimals(array, format.substr(2));
    case 't': return Temporal(array, format);
    // clang-format on
    case 'e':
      return Elements<uint16_t>(array,
                                [](uint16_t x, CellBuffer&) { return Cell::Number(FromHalf(x)); });
    default:
      return nullptr;
  }
}

constexpr ArrowArray kNoValues{};  // Of a table without rows.

// The first child has the row at which each run ends, and the second its value.
CellReader Runs(const ArrowSchema& type, const ArrowArray& array) {
  const ArrowArray& ends = array.children ? *array.children[0] : kNoValues;
  const CellReader end_of = ArrowCells(*type.children[0], ends);
  const CellReader values =
      ArrowCells(*type.children[1], array.children ? *array.children[1] : kNoValues);
  if (!values) return nullptr;
  return [=, offset = array.offset, runs = ends.length](size_t row, CellBuffer& buffer) {
    int64_t first = 0, last = runs - 1;
    while (first < last) {
      const int64_t middle = (first + last) / 2;
      end_of(middle, buffer).number > offset + row ? last = middle : first = middle + 1;
    }
    return values(first, buffer);
  };
}

}  // namespace

CellReader ArrowCells(const ArrowSchema& type, const ArrowArray& array) {
  if (std::strcmp(type.format, "+r") == 0) return Runs(type, array);
  CellReader cells = PlainCells(type.format, array);
  if (!type.dictionary) return cells;
  const ArrowArray& dictionary = array.dictionary ? *array.dictionary : kNoValues;
  const CellReader values = ArrowCells(*type.dictionary, dictionary);
  if (!values) return nullptr;
  return Valid(array, [cells, values, size = dictionary.length](size_t row, CellBuffer& buffer) {
    const Cell index = cells(row, buffer);
    if (!index.is_text() && index.number >= 0 && index.number < size) {
      return values(static_cast<size_t>(index.number), buffer);
    }
    buffer.fault = "is damaged";
    return kNullCell;
  });
}

std::string FormatOfCopy(const ArrowSchema& type) {
  if (type.dictionary) return FormatOfCopy(*type.dictionary);
  std::string format = type.format;
  if (format == "+r") return FormatOfCopy(*type.children[1]);
  if (format == "e" || format.starts_with("tD")) return "g";
  if (format.starts_with("td")) return "tdD";
  const bool as_it_is = format.starts_with("ts") || std::strchr("bcCsSiIlLfgd", format[0]);
  return as_it_is ? format : "u";
}

bool IsArrowList(const ArrowSchema& type) {
  return type.format[0] == '+' && std::strchr("lLwv", type.format[1]);
}

std::optional<ListItems> ItemsOf(const ArrowSchema& type, const ArrowArray& lists, size_t row) {
  if (IsNull(lists, row)) return std::nullopt;
  if (type.format[1] == 'v') {  // A view has its own offset and size.
    return type.format[2] == 'l'
               ? ListItems{Element<int32_t>(lists, row), Element<int32_t>(lists, row, 2)}
               : ListItems{Element<int64_t>(lists, row), Element<int64_t>(lists, row, 2)};
  }
  const auto start = [&](size_t i) -> int64_t {
    if (type.format[1] == 'w') return (lists.offset + i) * std::atoll(type.format + 3);
    return type.format[1] == 'l' ? Element<int32_t>(lists, i) : Element<int64_t>(lists, i);
  };
  return ListItems{start(row), start(row + 1) - start(row)};
}

}  // namespace farpoint
