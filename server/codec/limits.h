// The limits on names and cells that both protocols share.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "data/table/row_decoder.h"

namespace farpoint::server {

// Matching names takes many times their size, so they have a limit: 30,000 short ones.
inline constexpr size_t kMaxNameBytes = size_t{2} << 20;
inline size_t NameBytes(const std::string& name) { return name.size() + 64; }
absl::Status CheckNameBytes(size_t bytes);

// From here on a double may round an integer, so it is read as text: it may be a category.
inline constexpr double kLeastInexactInteger = 0x1p53;

inline Cell FlagCell(bool flag) { return {flag ? "true" : "false", Cell::Type::kLiteral}; }

// Decodes a cell, within a limit on the length of text: folding it takes many times its size.
void SetCell(const RowDecoder& decoder, Rows& rows, size_t row, size_t feature, const Cell& cell);

}  // namespace farpoint::server
