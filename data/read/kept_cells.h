// Cells that are passed on, spelt so that each means by itself what it meant in its table.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/table/text.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

// How numbers are written in a new table.
struct NumberStyle {
  char mark = '.';
  DecimalMark presumed = DecimalMark::kLikelyPoint;  // By a reader that finds no evidence in it.
};

// Each gives nothing if `text` will do as it is. A code of a category may have either mark.
std::optional<std::string> RespellNumber(std::string_view text, DecimalMark read_with,
                                         NumberStyle style, bool is_code);
std::optional<std::string> RespellDate(std::string_view text, const v1::Feature& feature);

}  // namespace farpoint
