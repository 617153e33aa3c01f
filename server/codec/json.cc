#include "server/codec/json.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include "data/table/text.h"

namespace farpoint::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr int kMaxDepth = 16;
// The most memory that each part takes, as a JSON value or afterwards in a message.
constexpr size_t kContainerBytes = 192, kElementBytes = 48, kKeyBytes = 128, kTextBytes = 48;
constexpr size_t kCopiesOfAByte = 3;  // The parser holds a token twice beside its value.

// The position of the quote that ends the text whose first quote is at `open`.
size_t EndOfText(const std::string& text, size_t open) {
  size_t at = open + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

// Gives the memory that parsing takes, and rewrites the words that JSON lacks.
absl::StatusOr<size_t> Survey(std::string& text) {
  size_t bytes = kCopiesOfAByte * text.size();
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto replace = [&](std::string_view word, std::string_view quoted) {
      if (text.compare(at, word.size(), word) == 0) text.replace(at, word.size(), quoted);
    };
    if (text[at] == 'N') replace("NaN", R"("" )");
    if (text[at] == 'I') replace("Infinity", R"("inf"   )");
    if (text[at] == '-') replace("-Infinity", R"("-inf"   )");
    switch (text[at]) {
      case '[':
      case '{':
        if (++depth > kMaxDepth)
          return Invalid("the body nests deeper than ", kMaxDepth, " levels");
        bytes += kContainerBytes;
        break;
      case ']':
      case '}':
        --depth;
        break;
      case ',':
        bytes += kElementBytes;
        break;
      case ':':
        bytes += kKeyBytes;
        break;
      case '"':
        bytes += kTextBytes;
        at = EndOfText(text, at);
    }
  }
  return bytes;
}

// Element `index` of a repeated field, or else a singular one.
Json ValueOf(const Message& message, const FieldDescriptor* field, int index) {
  using Fields = google::protobuf::Reflection;
  const auto get = [&](auto one, auto of_many) -> decltype(auto) {
    const Fields& fields = *message.GetReflection();
    return field->is_repeated() ? (fields.*of_many)(message, field, index)
                                : (fields.*one)(message, field);
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return get(&Fields::GetInt32, &Fields::GetRepeatedInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return get(&Fields::GetInt64, &Fields::GetRepeatedInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return get(&Fields::GetUInt32, &Fields::GetRepeatedUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return get(&Fields::GetUInt64, &Fields::GetRepeatedUInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return get(&Fields::GetDouble, &Fields::GetRepeatedDouble);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return get(&Fields::GetFloat, &Fields::GetRepeatedFloat);
    case FieldDescriptor::CPPTYPE_BOOL:
      return get(&Fields::GetBool, &Fields::GetRepeatedBool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return get(&Fields::GetEnum, &Fields::GetRepeatedEnum)->name();
    case FieldDescriptor::CPPTYPE_STRING:
      return get(&Fields::GetString, &Fields::GetRepeatedString);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      break;
  }
  const Fields& fields = *message.GetReflection();
  return ToJson(field->is_repeated() ? fields.GetRepeatedMessage(message, field, index)
                                     : fields.GetMessage(message, field));
}

}  // namespace

absl::StatusOr<Json> ParseJsonObject(std::string text, MemoryBudget::Share& memory) {
  if (text.empty()) return Invalid("the body is empty; send a JSON object");
  FARPOINT_ASSIGN_OR_RETURN(const size_t bytes, Survey(text));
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
  Json object = Json::object();
  const google::protobuf::Reflection& fields = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->is_repeated()) {
      Json& list = object[field->name()] = Json::array();
      for (int j = 0; j < fields.FieldSize(message, field); ++j) {
        list.push_back(ValueOf(message, field, j));
      }
    } else if (!field->has_presence() || fields.HasField(message, field)) {
      object[field->name()] = ValueOf(message, field, 0);
    }
  }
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
  using Double = std::numeric_limits<double>;
  if (value.is_number()) return value.get<double>();
  if (value.is_null()) return Double::quiet_NaN();
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  if (text == "inf" || text == "-inf")
    return text == "inf" ? Double::infinity() : -Double::infinity();
  return text.empty() ? std::optional(Double::quiet_NaN()) : std::nullopt;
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
