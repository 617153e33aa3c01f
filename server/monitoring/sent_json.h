// The logs' spelling of a row as its caller sent it.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "server/core/query.h"

namespace farpoint::server {

// Appends `"name":value,` to the text of a JSON object. A gap is null.
void AppendMember(const std::string& name, const Cell& cell, std::string& out);

// The same for the row's ID, if the query has any.
void AppendId(const std::string& name, const Query& query, size_t row, std::string& out);

// The same for an image's pixels, as the list "values". A table has none.
void AppendPixels(const Query& query, size_t row, std::string& out);

// As in 2025-01-31T12:30:00.000Z.
std::string LogTime(std::chrono::system_clock::time_point time);

}  // namespace farpoint::server
