#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "data/table/text.h"

namespace farpoint {

// One value of a table, as its source holds it. A gap is empty text, or NaN.
struct Cell {
  enum class Type {
    kText,     // Text that may spell a number, a date or a word.
    kLiteral,  // The same, but JSON wrote it without quotes.
    kNumber,
  };

  static Cell Number(double number) { return {{}, Type::kNumber, number}; }

  bool is_text() const { return type == Type::kText || type == Type::kLiteral; }
  // Its text, or its number written out.
  std::string ToString() const {
    return is_text() ? std::string(text) : std::isnan(number) ? "" : FormatNumber(number);
  }

  std::string_view text;
  Type type = Type::kText;
  double number = 0;
};

}  // namespace farpoint
