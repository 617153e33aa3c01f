#pragma once

#include <cstddef>
#include <string_view>

#include "google/protobuf/message.h"

namespace farpoint {

// An upper estimate of the memory that `bytes` take once parsed as a message of `type`'s type,
// found without parsing them. It can be a hundred times their size: an empty message is two bytes.
size_t ParsedFootprint(const google::protobuf::Message& type, std::string_view bytes);

}  // namespace farpoint
