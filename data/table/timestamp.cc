#include "data/table/timestamp.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"

namespace farpoint {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
// Hours east of UTC. Names that several zones share, such as IST, are not here; CST is Chicago's.
constexpr std::array<std::pair<std::string_view, int>, 19> kZones = {{{"z", 0},
                                                                      {"utc", 0},
                                                                      {"gmt", 0},
                                                                      {"wet", 0},
                                                                      {"west", 1},
                                                                      {"bst", 1},
                                                                      {"cet", 1},
                                                                      {"cest", 2},
                                                                      {"eet", 2},
                                                                      {"eest", 3},
                                                                      {"jst", 9},
                                                                      {"est", -5},
                                                                      {"edt", -4},
                                                                      {"cst", -6},
                                                                      {"cdt", -5},
                                                                      {"mst", -7},
                                                                      {"mdt", -6},
                                                                      {"pst", -8},
                                                                      {"pdt", -7}}};
constexpr absl::CivilSecond kEpoch(1970, 1, 1);

// A run of digits, or a month's name, which has none.
struct Field {
  int64_t value = 0;
  int digits = 0;
};

// Consumes text from the left, in any letter case.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }

  bool Take(std::string_view token) {
    if (!absl::StartsWithIgnoreCase({rest_.data(), rest_.size()}, {token.data(), token.size()})) {
      return false;
    }
    rest_.remove_prefix(token.size());
    return true;
  }
  bool TakeAny(std::initializer_list<std::string_view> tokens) {
    return std::ranges::any_of(tokens, [&](std::string_view token) { return Take(token); });
  }
  void SkipSpaces() {
    while (TakeAny({" ", ",", "\u00a0", "\u202f"})) continue;
  }

  std::optional<Field> Number() {
    Field field;
    for (; !done() && absl::ascii_isdigit(rest_[0]) && field.digits < 18; rest_.remove_prefix(1)) {
      field = {10 * field.value + (rest_[0] - '0'), field.digits + 1};
    }
    return field.digits > 0 ? std::optional(field) : std::nullopt;
  }

  // The number, from 1, of the name whose first three or more letters come next.
  template <size_t kCount>
  std::optional<int> Name(const std::array<std::string_view, kCount>& names) {
    const size_t size = Letters();
    for (size_t i = 0; i < kCount && size >= 3; ++i) {
      if (size <= names[i].size() && Take(names[i].substr(0, size))) return i + 1;
    }
    return std::nullopt;
  }

  size_t Letters() const {
    return std::ranges::find_if_not(rest_, absl::ascii_isalpha) - rest_.begin();
  }

  // Whether "12:30" or the like comes next.
  bool AtClock() const {
    Cursor ahead = *this;
    const std::optional<Field> hour = ahead.Number();
    return hour && hour->digits <= 2 && ahead.Take(":");
  }

  // Passes over a remark such as "(Central European Time)" or "[Europe/Paris]" at the end.
  void SkipRemark() {
    if ((rest_.starts_with('(') && rest_.ends_with(')')) ||
        (rest_.starts_with('[') && rest_.ends_with(']'))) {
      rest_ = {};
    }
  }

 private:
  std::string_view rest_;
};

std::optional<double> Midnight(Field year, Field month, Field day) {
  if (year.digits != 4 || month.digits > 2 || day.digits == 0 || day.digits > 2) {
    return std::nullopt;
  }
  const absl::CivilSecond date(year.value, month.value, day.value);
  if (date.month() != month.value || date.day() != day.value) return std::nullopt;
  return date - kEpoch;
}

std::optional<double> CompactDate(int64_t digits) {
  if (digits < 1900'00'00 || digits >= 2100'00'00) return std::nullopt;
  return Midnight({digits / 10000, 4}, {digits / 100 % 100, 2}, {digits % 100, 2});
}

// A second of 60 is a leap second, and 24:00 ends a day.
std::optional<double> TimeOfDay(int64_t hour, int64_t minute, int64_t second) {
  if (minute > 59 || second > 60 || hour > (minute + second == 0 ? 24 : 23)) return std::nullopt;
  return 3600 * hour + 60 * minute + second;
}

// The two or three fields of a date, in the order written.
struct Date {
  std::array<Field, 3> fields;
  int size = 0;
  bool named_month = false;
};

Date TakeDate(Cursor& cursor) {
  Date date;
  while (date.size < 3) {
    Cursor ahead = cursor;
    if (date.size > 0) {
      // A camera writes 2024:01:31.
      const bool joined = ahead.TakeAny({"-", "/", ".", "年", "月"}) ||
                          (date.fields[0].digits == 4 && ahead.Take(":"));
      ahead.SkipSpaces();
      if (!joined && (ahead.AtClock() || (!date.named_month && ahead.Letters() < 3))) break;
    }
    if (const std::optional<Field> number = ahead.Number()) {
      date.fields[date.size++] = *number;
      ahead.TakeAny({"st", "nd", "rd", "th", "日"});
    } else if (const std::optional<int> month = ahead.Name(kMonths); month && !date.named_month) {
      date.fields[date.size++] = {*month, 0};
      date.named_month = true;
    } else {
      break;
    }
    cursor = ahead;
    if (date.fields[0].digits == 8) break;
  }
  return date;
}

// A month alone, as in 2024-01, is only told from a code by its year.
bool IsModern(Field year) { return year.digits == 4 && year.value >= 1900 && year.value < 2100; }

// The date's midnight in each of kDateOrders.
std::array<std::optional<double>, 3> Readings(const Date& date, int64_t first_year) {
  const auto in_full = [&](Field year) {
    return year.digits != 2 ? year
                            : Field{first_year + ((year.value - first_year) % 100 + 100) % 100, 4};
  };
  const auto& [a, b, c] = date.fields;
  constexpr Field kFirst = {1, 1};
  std::optional<double> only;
  if (date.size == 1 && a.digits == 8) {
    only = CompactDate(a.value);
  } else if (date.size == 2 && IsModern(a) && b.digits != 1) {
    only = Midnight(a, b, kFirst);
  } else if (date.size == 2 && a.digits <= 2 && IsModern(b)) {
    only = Midnight(b, a, kFirst);
  } else if (date.size == 3 && a.digits == 4) {
    only = Midnight(a, b, c);
  } else if (date.size == 3 && date.named_month) {
    only = a.digits == 0 ? Midnight(in_full(c), a, b) : Midnight(in_full(c), b, a);
  } else if (date.size == 3) {
    return {Midnight(in_full(c), b, a), Midnight(in_full(c), a, b), Midnight(in_full(a), b, c)};
  }
  return {only, only, only};
}

// Seconds since midnight, from 13:05, 1:05:09.25 PM, 1 PM, 13.05.09 or 130509.
std::optional<double> TakeTime(Cursor& cursor) {
  const std::optional<Field> first = cursor.Number();
  if (!first) return std::nullopt;
  std::array<int64_t, 3> parts = {first->value, 0, 0};
  size_t count = 1;
  if (first->digits == 4 || first->digits == 6) {
    const int64_t digits = first->value * (first->digits == 4 ? 100 : 1);
    parts = {digits / 10000, digits / 100 % 100, digits % 100};
    count = first->digits / 2;
  } else if (first->digits > 2) {
    return std::nullopt;
  } else {
    // In "12-30-05" the hyphens part the time, and in "12:30-05" one begins an offset.
    const std::string_view joint = Cursor(cursor).Take(".")   ? "."
                                   : Cursor(cursor).Take("-") ? "-"
                                                              : ":";
    for (; count < 3 && cursor.Take(joint); ++count) {
      const std::optional<Field> part = cursor.Number();
      if (!part || part->digits > 2) return std::nullopt;
      parts[count] = part->value;
    }
  }
  double fraction = 0;
  if (Cursor ahead = cursor; count == 3 && ahead.TakeAny({".", ",", ":"})) {
    if (const std::optional<Field> digits = ahead.Number()) {
      fraction = digits->value / std::pow(10.0, digits->digits);
      cursor = ahead;
    }
  }
  cursor.SkipSpaces();
  if (const bool pm = cursor.TakeAny({"pm", "p.m."}); pm || cursor.TakeAny({"am", "a.m."})) {
    if (parts[0] > 12) return std::nullopt;
    parts[0] = parts[0] % 12 + (pm ? 12 : 0);
  }
  const std::optional<double> seconds = TimeOfDay(parts[0], parts[1], parts[2]);
  return seconds ? std::optional(*seconds + fraction) : std::nullopt;
}

std::optional<int> TakeZoneName(Cursor& cursor) {
  cursor.SkipSpaces();
  for (const auto& [name, hours] : kZones) {
    if (cursor.Letters() == name.size() && cursor.Take(name)) return 3600 * hours;
  }
  return std::nullopt;
}

// Seconds east of UTC, from Z, CET, +01, +0100, +01:00, GMT+0100 or "+0100 CET"; 0 from nothing.
std::optional<int> TakeOffset(Cursor& cursor) {
  const std::optional<int> named = TakeZoneName(cursor);
  cursor.SkipSpaces();
  const bool east = cursor.Take("+");
  if (!east && !cursor.TakeAny({"-", "−"})) return named.value_or(0);
  const std::optional<Field> first = cursor.Number();
  if (!first || first->digits == 3 || first->digits > 4) return std::nullopt;
  int64_t digits = first->value * (first->digits == 4 ? 1 : 100);
  if (first->digits < 4 && cursor.Take(":")) digits += cursor.Number().value_or(Field{99}).value;
  if (digits > 1400 || digits % 100 > 59) return std::nullopt;
  TakeZoneName(cursor);
  return (east ? 60 : -60) * (digits / 100 * 60 + digits % 100);
}

absl::CivilDay DayOf(double seconds) {
  return absl::CivilDay(kEpoch +
                        static_cast<int64_t>(std::floor(std::clamp(seconds, -1e12, 1e12))));
}

}  // namespace

std::optional<double> Timestamp::Seconds(v1::DateOrder order) const {
  std::optional<double> agreed;
  for (size_t i = 0; i < readings.size(); ++i) {
    if (!readings[i]) continue;
    if (order != v1::DATE_ORDER_UNSPECIFIED && order != kDateOrders[i]) continue;
    if (agreed && agreed != readings[i]) return std::nullopt;
    agreed = readings[i];
  }
  return agreed;
}

std::optional<Timestamp> ParseTimestamp(std::string_view text, int first_year) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  Cursor cursor(text);
  if (cursor.Name(kWeekdays)) cursor.Take(".");
  cursor.SkipSpaces();
  Timestamp timestamp{.has_date = !cursor.AtClock()};
  Date date = timestamp.has_date ? TakeDate(cursor) : Date{};
  if (timestamp.has_date && date.size == 0) return std::nullopt;

  std::optional<double> time = 0;
  std::optional<int> offset = 0;
  if (!cursor.done()) {
    cursor.SkipSpaces();
    // 2024-01-31-17 and 20240131-0042 are more often serial numbers than hours.
    if (Cursor ahead = cursor; ahead.TakeAny({"-", "/"})) {
      ahead.SkipSpaces();
      Cursor digits = ahead;
      const int count = digits.Number().value_or(Field{}).digits;
      if (count == 6 || (count == 2 && !digits.done())) cursor = ahead;
    }
    cursor.TakeAny({"t", "_", ":", "at "});
    if (date.size != 2 || date.named_month) time = TakeTime(cursor);
    offset = TakeOffset(cursor);
    cursor.SkipSpaces();
    // As in "Wed Jan 31 12:00:00 2024".
    if (date.size == 2 && date.named_month) {
      date.fields[date.size++] = cursor.Number().value_or(Field{0, 1});
    }
    cursor.SkipRemark();
  }
  if (!time || !offset || !cursor.done()) return std::nullopt;

  timestamp.utc_offset = *offset;
  timestamp.has_century = date.size < 3 || date.fields[0].digits == 4 || date.fields[2].digits == 4;
  timestamp.readings = {0, 0, 0};
  if (timestamp.has_date) timestamp.readings = Readings(date, first_year != 0 ? first_year : 1969);
  for (std::optional<double>& seconds : timestamp.readings) {
    if (seconds) *seconds += *time - *offset;
  }
  if (std::ranges::count(timestamp.readings, std::optional<double>()) == 3) return std::nullopt;
  return timestamp;
}

std::optional<double> DateOfDigits(double number) {
  if (!(number > 0 && number < 1e14) || number != std::trunc(number)) return std::nullopt;
  auto digits = static_cast<int64_t>(number);
  digits *= digits < 100'000'000 ? 1'000'000 : digits < 1'000'000'000'000 ? 100 : 1;
  const std::optional<double> date = CompactDate(digits / 1'000'000);
  const auto time = TimeOfDay(digits / 10000 % 100, digits / 100 % 100, digits % 100);
  return date && time ? std::optional(*date + *time) : std::nullopt;
}

double UnixSeconds(double number) {
  if (const std::optional<double> date = DateOfDigits(number)) return *date;
  constexpr double kSerialOfEpoch = 25569;
  if (IsSerialDate(number)) return std::round((number - kSerialOfEpoch) * 86400);
  double unit = 1;
  while (std::abs(number) >= 1e11 * unit && unit < 1e9) unit *= 1000;
  return number / unit;
}

void DateOrderEvidence::Add(const Timestamp& timestamp) {
  const auto& readings = timestamp.readings;
  if (readings[0] == readings[1] && readings[0] == readings[2]) return;
  matters_ |= readings[0] != readings[1] || readings[2];
  for (size_t i = 0; i < readings.size(); ++i) {
    Candidate& candidate = candidates_[i];
    if (const std::optional<double>& seconds = readings[i]) {
      candidate.earliest = std::min(candidate.earliest, *seconds);
      candidate.latest = std::max(candidate.latest, *seconds);
    } else {
      candidate.refuted = true;
    }
  }
}

bool DateOrderEvidence::consistent() const {
  return !std::ranges::all_of(candidates_, &Candidate::refuted);
}

bool DateOrderEvidence::settled() const {
  return std::ranges::count(candidates_, true, &Candidate::refuted) >= 2;
}

v1::DateOrder DateOrderEvidence::order() const {
  const auto& [day, month, year] = candidates_;
  if (!matters_ || !consistent()) return v1::DATE_ORDER_UNSPECIFIED;
  if (day.refuted && month.refuted) return v1::DATE_ORDER_YEAR_FIRST;
  if (!year.refuted) {
    // 25/04/24 is a date from either end. Taking the days for years scatters them over decades.
    const Candidate& other = day.refuted ? month : day;
    const double by_year = year.latest - year.earliest, by_other = other.latest - other.earliest;
    if (2 * by_year < by_other) return v1::DATE_ORDER_YEAR_FIRST;
    if (2 * by_other >= by_year) return v1::DATE_ORDER_UNSPECIFIED;
  }
  if (day.refuted == month.refuted) return v1::DATE_ORDER_UNSPECIFIED;
  return day.refuted ? v1::DATE_ORDER_MONTH_FIRST : v1::DATE_ORDER_DAY_FIRST;
}

std::string DateOrderName(v1::DateOrder order) {
  return order == v1::DATE_ORDER_DAY_FIRST     ? "day first"
         : order == v1::DATE_ORDER_MONTH_FIRST ? "month first"
                                               : "year first";
}

int YearOf(double seconds) { return static_cast<int>(DayOf(seconds).year()); }

std::string FormatTimestamp(double seconds, int utc_offset) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*S%Ez", absl::UnixEpoch() + absl::Seconds(seconds),
                          absl::FixedTimeZone(utc_offset));
}

std::string FormatDate(double seconds) { return absl::FormatCivilTime(DayOf(seconds)); }

}  // namespace farpoint
