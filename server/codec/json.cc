#include "server/codec/json.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "data/formats/json/json_scanner.h"
#include "data/table/text.h"
#include "google/protobuf/util/json_util.h"

namespace farpoint::server {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr int kMaxDepth = 16;
// The most memory that each part takes, as a JSON value or afterwards in a message.
constexpr size_t kContainerBytes = 192, kElementBytes = 48, kKeyBytes = 128, kTextBytes = 48;
constexpr size_t kCopiesOfAByte = 3;  // The parser holds a token twice beside its value.

// An upper estimate of the memory that parsing takes.
absl::StatusOr<size_t> Prescan(const std::string& text) {
  size_t bytes = kCopiesOfAByte * text.size();
  int depth = 0;
  JsonScanner scanner;
  for (const char c : text) {
    if (!scanner.Take(c)) {
      if (!scanner.in_string) bytes += kTextBytes;
    } else if (c == '[' || c == '{') {
      if (++depth > kMaxDepth) return Invalid("the body nests deeper than ", kMaxDepth, " levels");
      bytes += kContainerBytes;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == ',' || c == ':') {
      bytes += c == ',' ? kElementBytes : kKeyBytes;
    }
  }
  return bytes;
}

// Protobuf's JSON has 64-bit integers in quotes. `field` is null for the outermost message.
void UnquoteIntegers(const Descriptor* type, const FieldDescriptor* field, Json& value) {
  if (value.is_array()) {
    for (Json& element : value) UnquoteIntegers(type, field, element);
  } else if (type) {
    for (auto& [name, member] : value.get_ref<Json::object_t&>()) {
      const FieldDescriptor* inner = type->FindFieldByName(name);
      if (inner) UnquoteIntegers(inner->message_type(), inner, member);
    }
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    value = Json::parse(value.get<std::string>());
  }
}

}  // namespace

absl::StatusOr<Json> ParseJsonObject(std::string text, MemoryBudget::Share& memory) {
  if (text.empty()) return Invalid("the body is empty; send a JSON object");
  if (text.find('\0') < 4) return Invalid("the body is UTF-16, or is not text; send JSON in UTF-8");
  if (absl::StrContains(text, "NaN") || absl::StrContains(text, "Infinity")) {
    FARPOINT_RETURN_IF_ERROR(memory.Hold(2 * text.size()));
    text = QuoteNonFinite(text);
  }
  FARPOINT_ASSIGN_OR_RETURN(const size_t bytes, Prescan(text));
  FARPOINT_RETURN_IF_ERROR(memory.Hold(bytes));
  try {
    Json value = Json::parse(text);
    if (!value.is_object()) return WrongField("the body", value, "a JSON object");
    return value;
  } catch (const Json::exception& error) {
    // As in: [json.exception.parse_error.101] parse error at line 1, ...; last read: '...'
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    cause = cause.substr(0, std::min<size_t>(cause.find("; last read"), 300));
    return Invalid("the body is not valid JSON: ", std::string(cause));
  }
}

std::string Dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json ToJson(const Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = true;
#else
  options.always_print_primitive_fields = true;
#endif
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(message, &text, options).ok()) return nullptr;
  Json object = Json::parse(text);
  UnquoteIntegers(message.GetDescriptor(), nullptr, object);
  return object;
}

absl::Status WrongField(const std::string& field, const Json& value, const std::string& wanted) {
  const std::string found = value.is_null()     ? "missing"
                            : value.is_array()  ? "a list"
                            : value.is_object() ? "an object"
                            : value.is_string() ? "the text " + Quote(value.get<std::string>())
                                                : Dump(value);
  return Invalid(field, " is ", found, "; give ", wanted);
}

std::optional<double> NumberOrGap(const Json& value) {
  if (value.is_number()) return value.get<double>();
  const auto* text = value.get_ptr<const std::string*>();
  if (value.is_null() || (text && (text->empty() || *text == "NaN"))) return NAN;
  if (value == "Infinity" || value == "inf") return INFINITY;
  if (value == "-Infinity" || value == "-inf") return -INFINITY;
  return std::nullopt;
}

std::optional<int64_t> WholeNumber(const Json& value, int64_t most) {
  if (value.is_number_unsigned() && value.get<uint64_t>() <= most) return value.get<int64_t>();
  if (!value.is_number_float()) return std::nullopt;
  const double number = value.get<double>();
  if (number < 0 || number >= static_cast<double>(most) || number != std::trunc(number)) {
    return std::nullopt;
  }
  return static_cast<int64_t>(number);
}

}  // namespace farpoint::server
