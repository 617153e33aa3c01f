// Any bytes, as one cell, are either refused or read as an amount, a timestamp, a list or a code
// that is written back as it was read.
#include <cstdint>

#include "absl/strings/str_join.h"
#include "data/table/amount.h"
#include "data/table/codes.h"
#include "data/table/feature_parser.h"
#include "data/table/timestamp.h"
#include "data/table/vectors.h"
#include "tests/fuzz/reader_checks.h"

namespace farpoint {
namespace {

constexpr DecimalMark kMarks[] = {DecimalMark::kPoint, DecimalMark::kComma,
                                  DecimalMark::kLikelyPoint, DecimalMark::kUnknown};

void CheckAmount(std::string_view text, DecimalMark mark) {
  const Amount amount = ParseAmount(text, mark);
  Require(!std::isnan(amount.value) && IsUtf8(amount.unit));
  if (amount.kind != ParsedNumber::Kind::kNumber || std::isinf(amount.value)) return;
  const Amount again = ParseAmount(FormatNumber(amount.value) + amount.unit, DecimalMark::kPoint);
  Require(again.kind == amount.kind && again.value == amount.value);
}

void CheckTimestamp(std::string_view text) {
  const std::optional<Timestamp> time = ParseTimestamp(text);
  if (!time) return;
  Require(std::abs(time->utc_offset) <= 14 * 3600);
  for (const std::optional<double>& seconds : time->readings) {
    // From the year 1000 to 9999, a date is written with four digits.
    if (!seconds || *seconds < -3e10 || *seconds > 2.5e11) continue;
    const std::optional<Timestamp> day = ParseTimestamp(FormatDate(*seconds));
    Require(day && day->Seconds({}) == 86400 * std::floor(std::floor(*seconds) / 86400));
  }
}

void CheckList(std::string_view text) {
  std::optional<std::vector<double>> numbers = ParseList(text);
  if (!numbers) return;
  std::erase_if(*numbers, [](double number) { return !std::isfinite(number); });
  const auto spell = [](std::string* out, double number) { *out += FormatNumber(number); };
  Require(ParseList("[" + absl::StrJoin(*numbers, ", ", spell) + "]") == numbers);
}

void CheckCode(std::string_view text) {
  const ParsedNumber parsed = ParseNumber(text, DecimalMark::kPoint);
  if (parsed.kind != ParsedNumber::Kind::kNumber) return;
  const std::string spelt = Padding::Of(text, parsed.value).Spell(parsed.value);
  Require(!IsDigits(text) || IsLongCode(text) || spelt == text);
}

// A number, an amount, a timestamp, a time of day, and categories that are words and codes.
v1::Schema SchemaOfEveryKind() {
  v1::Schema schema;
  schema.add_features();
  schema.add_features()->set_unit("$");
  for (const bool time_of_day : {false, true}) {
    v1::Feature& time = *schema.add_features();
    time.set_kind(v1::FEATURE_KIND_TIMESTAMP);
    time.set_time_of_day(time_of_day);
  }
  v1::Feature& codes = *schema.add_features();
  for (const char* code : {"3.1", "3.10", "042", "42", "12345678901234567890", "red", "true"}) {
    codes.add_categories(code);
  }
  return schema;
}

void CheckFeatures(std::string_view text, DecimalMark mark) {
  static const auto* const parsers = new std::vector(FeatureParsers(SchemaOfEveryKind()));
  for (const FeatureParser& parser : *parsers) {
    const absl::StatusOr<double> value = parser.FromText(text, mark);
    Require(!value.ok() || std::isfinite(*value));
  }
}

}  // namespace
}  // namespace farpoint

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const farpoint::DecimalMark mark : farpoint::kMarks) {
    farpoint::CheckAmount(text, mark);
    farpoint::CheckFeatures(text, mark);
  }
  farpoint::CheckTimestamp(text);
  farpoint::CheckList(text);
  farpoint::CheckCode(text);
  return 0;
}
