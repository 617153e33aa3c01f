// The logs' spelling of a row as its caller sent it.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "server/core/query.h"

namespace farpoint::server {

// `"name":`, in the text of a JSON object.
std::string Key(std::string_view name);

// Appends `value,`. A gap is null.
void AppendValue(const Cell& cell, std::string& out);

// Appends both.
void AppendMember(const std::string& name, const Cell& cell, std::string& out);

// A gap if the query has no IDs.
Cell IdOf(const Query& query, size_t row);

// Appends an image's pixels, as the list "values". A table has none.
void AppendPixels(const Query& query, size_t row, std::string& out);

// As in 2025-01-31T12:30:00.000Z.
std::string LogTime(std::chrono::system_clock::time_point time);

}  // namespace farpoint::server
