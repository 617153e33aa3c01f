#include "base/option_name.h"

#include <atomic>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace farpoint {
namespace {

std::atomic<OptionStyle> option_style = OptionStyle::kField;

}  // namespace

void SetOptionStyle(OptionStyle style) { option_style = style; }

std::string OptionName(absl::string_view name, absl::string_view value) {
  const char* space = value.empty() ? "" : " ";
  if (option_style == OptionStyle::kField) return absl::StrCat(name, space, value);
  if (option_style == OptionStyle::kFlag) {
    return absl::StrCat("--", absl::StrReplaceAll(name, {{"_", "-"}}), space, value);
  }
  double number = 0;
  const char* quote = value.empty() || absl::SimpleAtod(value, &number) ? "" : "\"";
  return absl::StrCat(name, "=", quote, value, quote);
}

}  // namespace farpoint
