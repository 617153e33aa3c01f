// Any bytes are either refused or read as sound rows, for training and for prediction. Any line of
// them is either no timestamp, or one whose day is written back as it was read.
#include <cstdint>

#include "absl/strings/str_split.h"
#include "data/table/timestamp.h"
#include "tests/fuzz/reader_checks.h"

namespace farpoint {
namespace {

void CheckTimestamp(const std::string& text) {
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

}  // namespace
}  // namespace farpoint

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(data, data + size), path = farpoint::FileOf(bytes);
  farpoint::CheckTraining(path, {.targets = {"y"}});
  farpoint::CheckTraining(path, {});
  farpoint::v1::Schema schema;
  schema.add_features()->set_name("x");
  schema.add_targets("y");
  farpoint::CheckPrediction(path, schema);
  schema.mutable_features(0)->set_kind(farpoint::v1::FEATURE_KIND_TIMESTAMP);
  farpoint::CheckPrediction(path, schema);
  for (const absl::string_view line : absl::StrSplit(bytes, absl::ByAnyChar("\n;"))) {
    farpoint::CheckTimestamp(std::string(line));
  }
  return 0;
}
