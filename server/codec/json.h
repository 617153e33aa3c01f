// Parsing untrusted JSON within the memory budget, and writing JSON.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "farpoint/status.h"
#include "google/protobuf/message.h"
#include "server/core/memory.h"

namespace farpoint::server {

using Json = nlohmann::json;

// Parses an object, once `memory` holds the room for it and for a request made from it. The bare
// NaN and Infinity that Python writes become texts.
absl::StatusOr<Json> ParseJsonObject(std::string text, MemoryBudget::Share& memory);

// A number, an infinity written as text, or NaN for a gap: null, "" or "NaN".
std::optional<double> NumberOrGap(const Json& value);

// Bytes that are not UTF-8 are replaced.
std::string Dump(const Json& value);

// Protobuf's JSON, with every field under its own name, and 64-bit integers as numbers.
Json ToJson(const google::protobuf::Message& message);

// As in: "rows" is the text "x"; give a list of rows.
absl::Status WrongField(const std::string& field, const Json& value, const std::string& wanted);

// The value, if it is a whole number from 0 to `most`.
std::optional<int64_t> WholeNumber(const Json& value, int64_t most);

}  // namespace farpoint::server
