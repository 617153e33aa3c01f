// The logs' spelling of a row as its caller sent it.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "server/core/query.h"

namespace farpoint::server {

// Appends `"name":value,` to the text of a JSON object. A gap is null.
void AppendMember(const std::string& name, const Cell& cell, std::string& out);

// The same for every cell of a row. An image's pixels are the list "values".
void AppendSentRow(const Query& query, size_t row, std::string& out);

// As in 2025-01-31T12:30:00.000Z.
std::string LogTime(std::chrono::system_clock::time_point time);

}  // namespace farpoint::server
