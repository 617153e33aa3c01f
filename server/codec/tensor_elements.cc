#include "server/codec/tensor_elements.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

#include "server/codec/limits.h"

namespace farpoint::server {
namespace {

static_assert(std::endian::native == std::endian::little, "raw contents are copied as they lie");

// IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction.
struct Half {
  explicit operator float() const {
    const int exponent = (bits >> 10) & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                       : exponent == 0 ? std::ldexp(fraction, -24)
                                       : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
  }

  uint16_t bits;
};

template <typename Number>
Cell NumberCell(Number number, std::string& scratch) {
  if constexpr (std::is_same_v<Number, bool>) {
    return FlagCell(number);
  } else {
    const auto value = static_cast<double>(number);
    if (!std::is_integral_v<Number> || std::abs(value) < kLeastInexactInteger) {
      return Cell::Number(value);
    }
    scratch = std::to_string(number);
    return {scratch, Cell::Type::kLiteral};
  }
}

template <typename Stored>
Stored Load(const std::string& raw, size_t offset) {
  Stored stored;
  std::memcpy(&stored, raw.data() + offset, sizeof stored);
  return stored;
}

absl::Status CheckCount(size_t found, size_t count, const char* unit) {
  if (found == count) return absl::OkStatus();
  return Invalid("it holds ", Count(found, unit), ", but its shape and datatype need ", count);
}

// `raw` is null if the contents are typed.
template <typename Stored, typename Field>
absl::StatusOr<TensorElements> Numbers(const Field& typed, const std::string* raw, size_t count) {
  FARPOINT_RETURN_IF_ERROR(raw ? CheckCount(raw->size(), count * sizeof(Stored), "byte")
                               : CheckCount(typed.size(), count, "element"));
  return [&typed, raw](size_t i, std::string& scratch) {
    using Number = typename Field::value_type;
    return NumberCell(raw ? static_cast<Number>(Load<Stored>(*raw, i * sizeof(Stored)))
                          : typed[static_cast<int>(i)],
                      scratch);
  };
}

// In raw contents, each text follows its length.
absl::StatusOr<TensorElements> Texts(const inference::TensorContents& typed, const std::string* raw,
                                     size_t count) {
  using Length = uint32_t;
  const auto starts = std::make_shared<std::vector<uint32_t>>();  // Copies of the result share it.
  for (size_t at = 0; raw && at < raw->size(); at += Load<Length>(*raw, at - sizeof(Length))) {
    at += sizeof(Length);
    if (at > raw->size() || Load<Length>(*raw, at - sizeof(Length)) > raw->size() - at) {
      return Invalid("its last element is cut short");
    }
    starts->push_back(at);
  }
  FARPOINT_RETURN_IF_ERROR(
      CheckCount(raw ? starts->size() : typed.bytes_contents_size(), count, "element"));
  return [&typed, raw, starts](size_t i, std::string& /*scratch*/) {
    if (!raw) return Cell{typed.bytes_contents(static_cast<int>(i))};
    const size_t start = (*starts)[i];
    return Cell{{raw->data() + start, Load<Length>(*raw, start - sizeof(Length))}};
  };
}

}  // namespace

absl::StatusOr<TensorElements> ElementsOf(const inference::ModelInferRequest& request, int index,
                                          size_t count) {
  const inference::TensorContents& typed = request.inputs(index).contents();
  const std::string& type = request.inputs(index).datatype();
  const std::string* raw =
      request.raw_input_contents().empty() ? nullptr : &request.raw_input_contents(index);
  if (raw && typed.ByteSizeLong() > 0) return Invalid("it has both raw and typed contents");
  if (type == "FP64") return Numbers<double>(typed.fp64_contents(), raw, count);
  if (type == "FP32") return Numbers<float>(typed.fp32_contents(), raw, count);
  if (type == "FP16") return Numbers<Half>(typed.fp32_contents(), raw, count);
  if (type == "INT64") return Numbers<int64_t>(typed.int64_contents(), raw, count);
  if (type == "INT32") return Numbers<int32_t>(typed.int_contents(), raw, count);
  if (type == "INT16") return Numbers<int16_t>(typed.int_contents(), raw, count);
  if (type == "INT8") return Numbers<int8_t>(typed.int_contents(), raw, count);
  if (type == "UINT64") return Numbers<uint64_t>(typed.uint64_contents(), raw, count);
  if (type == "UINT32") return Numbers<uint32_t>(typed.uint_contents(), raw, count);
  if (type == "UINT16") return Numbers<uint16_t>(typed.uint_contents(), raw, count);
  if (type == "UINT8") return Numbers<uint8_t>(typed.uint_contents(), raw, count);
  if (type == "BOOL") return Numbers<uint8_t>(typed.bool_contents(), raw, count);
  if (type == "BYTES") return Texts(typed, raw, count);
  return Invalid("its datatype is ", Quote(type),
                 "; send FP64, FP32, FP16, an integer type, BOOL or BYTES");
}

}  // namespace farpoint::server
