// Categories that look like numbers, and the order of all categories.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace farpoint {

// The zeros that a number's value does not show: 0042 has two leading, and 3.10 one trailing. Those
// of 3.0 do not count, since that is how pandas writes the code 3 in a column with gaps.
struct Padding {
  static Padding Of(std::string_view text, double value);
  // The code with this padding and `value`, written with a decimal point.
  std::string Spell(double value) const;
  bool operator==(const Padding&) const = default;

  uint8_t leading = 0, trailing = 0;
};

bool IsDigits(std::string_view text);

// As in 042.
bool IsPaddedCode(std::string_view text);

// Whether `text` is a whole number with more digits than a double is sure to keep.
bool IsLongCode(std::string_view text);

// Sorts categories or classes: numbers by value, then words by their bytes.
void SortCategories(std::vector<std::string>& categories);

}  // namespace farpoint
