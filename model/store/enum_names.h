// The values of a Protobuf enum, as users spell them.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/generated_enum_reflection.h"

namespace farpoint {

// BOUND_COLLAPSED is "collapsed".
template <typename Enum>
std::string EnumName(Enum value) {
  const auto* type = google::protobuf::GetEnumDescriptor<Enum>();
  const size_t prefix = std::string(type->value(0)->name()).rfind("UNSPECIFIED");
  return absl::AsciiStrToLower(type->FindValueByNumber(value)->name().substr(prefix));
}

// All but the unspecified one.
template <typename Enum>
std::vector<std::string> EnumNames() {
  const auto* type = google::protobuf::GetEnumDescriptor<Enum>();
  std::vector<std::string> names;
  for (int i = 1; i < type->value_count(); ++i) {
    names.push_back(EnumName(static_cast<Enum>(type->value(i)->number())));
  }
  return names;
}

// Unspecified if there is no such name.
template <typename Enum>
Enum EnumNamed(absl::string_view name) {
  const auto* type = google::protobuf::GetEnumDescriptor<Enum>();
  for (int i = 1; i < type->value_count(); ++i) {
    const auto value = static_cast<Enum>(type->value(i)->number());
    if (EnumName(value) == name) return value;
  }
  return Enum{};
}

}  // namespace farpoint
