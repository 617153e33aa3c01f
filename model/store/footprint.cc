#include "model/store/footprint.h"

#include <algorithm>
#include <cstdint>

#include "google/protobuf/descriptor.pb.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"

namespace farpoint {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using Wire = google::protobuf::internal::WireFormatLite;

constexpr size_t kBlock = 16;  // What the allocator adds to a block.
constexpr size_t kSlot = 16;   // A number or pointer in an array that grows by doubling.
constexpr size_t kString = 32 + kBlock + kSlot;
constexpr size_t kUnknownField = 64;
// Parsing malformed bytes fails, but may first read on: this is the most that a byte then takes.
constexpr size_t kWorstByte = 128;

// An object's fields lie in it, but for the contents of its strings, arrays and messages.
size_t ObjectBytes(const Descriptor& type) {
  if (type.options().map_entry()) return 64;  // A node and its bucket; key and value are fields.
  size_t bytes = 24 + kBlock + kSlot;
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    if (field.real_containing_oneof() && field.index_in_oneof() > 0) continue;
    bytes += field.is_map() ? 128 : field.is_repeated() ? 24 : 8;
  }
  return bytes;
}

size_t PackedBytes(const FieldDescriptor& field, std::string_view bytes) {
  const auto type = static_cast<Wire::FieldType>(field.type());
  if (Wire::WireTypeForFieldType(type) != Wire::WIRETYPE_VARINT) return 2 * bytes.size();
  const auto ends_a_number = [](char byte) { return (byte & 0x80) == 0; };
  return kSlot * std::ranges::count_if(bytes, ends_a_number);
}

size_t FieldsBytes(const Descriptor& type, std::string_view bytes, int depth_left) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  size_t total = 0;
  for (size_t at = 0; at < bytes.size() && depth_left > 0; at = input.CurrentPosition()) {
    const uint32_t tag = input.ReadTag();
    const Wire::WireType wire = Wire::GetTagWireType(tag);
    const FieldDescriptor* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    if (wire != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (wire == Wire::WIRETYPE_START_GROUP || !Wire::SkipField(&input, tag)) {
        return total + kWorstByte * (bytes.size() - at);
      }
      const bool known =
          field && wire == Wire::WireTypeForFieldType(static_cast<Wire::FieldType>(field->type()));
      total += known ? kSlot : kUnknownField;
      continue;
    }
    uint32_t size = 0;
    if (!input.ReadVarint32(&size)) return total + kWorstByte * (bytes.size() - at);
    const std::string_view content = bytes.substr(input.CurrentPosition(), size);
    input.Skip(static_cast<int>(content.size()));
    if (field && field->message_type()) {
      total += ObjectBytes(*field->message_type()) +
               FieldsBytes(*field->message_type(), content, depth_left - 1);
    } else if (field && field->is_packable()) {
      total += kBlock + kSlot + PackedBytes(*field, content);
    } else {
      constexpr size_t kInPlace = 15;  // A string this short needs no block of its own.
      total += kString + (content.size() > kInPlace ? kBlock + content.size() : 0);
      if (!field || field->cpp_type() != FieldDescriptor::CPPTYPE_STRING) total += kUnknownField;
    }
  }
  return total;
}

}  // namespace

size_t ParsedFootprint(const google::protobuf::Message& type, std::string_view bytes) {
  const int depth = google::protobuf::io::CodedInputStream::GetDefaultRecursionLimit();
  return FieldsBytes(*type.GetDescriptor(), bytes, depth + 1);
}

}  // namespace farpoint
