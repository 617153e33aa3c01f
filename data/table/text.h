// Text and numbers as people type them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace farpoint {

// Settles the numbers that read both ways: 1.234 and 1,234.
enum class DecimalMark {
  kPoint,        // 1.234 and 1234
  kComma,        // 1234 and 1.234
  kLikelyPoint,  // 1.234 and ambiguous
  kUnknown,      // both ambiguous
};

struct ParsedNumber {
  enum class Kind { kNumber, kAmbiguous, kOther };

  Kind kind = Kind::kOther;
  double value = 0;  // Never NaN, but it may be infinite.
};

// Reads -1.5e3, and what spreadsheets make of it: decimal commas, grouped thousands, a typographic
// or trailing minus, and brackets for a negative.
ParsedNumber ParseNumber(std::string_view text, DecimalMark mark);

// The shortest text that reads back as `value`; whole numbers have no point and no exponent.
std::string FormatNumber(double value);

// `text` without the spaces around it, no-break spaces included.
std::string_view Trim(std::string_view text);

// Whether a spreadsheet would run `text`, or would once the apostrophes before it were taken off.
// In CSV such text is written with one more apostrophe, and read with one fewer.
bool IsFormula(std::string_view text);

bool IsUtf8(std::string_view text);

// Appends a code point. One that Unicode lacks gives bytes that are not UTF-8.
void AppendUtf8(uint32_t code_point, std::string& text);

// `text` in one letter case and one Unicode form.
std::string FoldCase(std::string_view text);

// The words of `text`, which any of `spaces` part, with one `joint` between them.
std::string Respace(const std::string& text, const char* spaces, const char* joint);

// A user's text for a message: in quotes, cut short, with control characters escaped.
std::string Quote(std::string_view text, size_t max_bytes = 60);

// As in: "a", "b" and "c". A long list is cut short.
std::string QuoteList(const std::vector<std::string>& texts);

// As in: 1 row, 2 rows.
std::string Count(size_t count, const std::string& noun);

}  // namespace farpoint
