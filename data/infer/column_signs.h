// The signs by which a column's type is guessed, from its name and its cells.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/infer/raw_column.h"

namespace farpoint {

// With fewer different values than this, a column shows no pattern.
inline constexpr size_t kManyValues = 20;

// Whether it has kManyValues different words, or more than five of which none repeats.
bool HasManyWords(const RawColumn& column);

// Whether its words are slips in a column of numbers, such as "oops" or "<0.5". Many words that mix
// letters and digits are not: they make the numbers codes too, as with tickets 17474 and "PC
// 17599".
bool HasStrayWords(const RawColumn& column);

// Whether its words are numbers with a few units, such as "12 bar" or "$12", and too many for
// categories.
bool HoldsQuantities(const RawColumn& column);

// Whether so few of its cells share a value that nothing could be learned about one.
bool SeldomRepeats(std::span<const size_t> counts);

// Whether its words are sentences, most of them different.
bool HoldsFreeText(const RawColumn& column);

// Whether `word` is a fellow of NA for North America or Namibia: two capitals, or a region's name.
bool IsPlaceCode(std::string_view word);

bool IsNamedAsBirthDate(const std::string& name);

// The following are for a column without words.

// Whether its numbers cannot be amounts: they have 16 digits or more, or one value is padded in two
// ways, as 042 and 0042, or they are codes with leading zeros.
bool HoldsCodes(const RawColumn& column);

// Whether its numbers are the digits of dates, Unix times, or a spreadsheet's days. Unless the name
// says so, they must behave as a log's times do.
bool HoldsNumericTimes(const RawColumn& column);

bool NamedLikeAnId(const std::string& name);

enum class Numbering {
  kNone,
  kRepeatedId,  // Whole numbers named like an ID, which repeat.
  kId,          // The same, but nearly all different.
  kCounter,     // All different, and closely packed or named like a serial number.
  kRising,      // Any other whole numbers that only rise.
};
Numbering NumberingOf(const std::string& name, std::span<const double> values);

// Whether `target` has a trend along `counter`, or is alike in neighbouring rows.
bool Follows(std::span<const double> target, std::span<const double> counter);

// Which of a table's columns `predict` wrote.
std::vector<bool> PredictionColumns(const std::vector<std::string>& names);

}  // namespace farpoint
