// Messages name options, and each front end spells them in its own way.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace farpoint {

enum class OptionStyle {
  kField,    // allow_missing, as in a request or a struct. The default.
  kFlag,     // --allow-missing
  kKeyword,  // allow_missing=
};

// A front end calls it once, before it starts any work.
void SetOptionStyle(OptionStyle style);

// `name` is in snake case. With a value: `--ood-score entropy`, or `ood_score="entropy"`.
std::string OptionName(absl::string_view name, absl::string_view value = "");

}  // namespace farpoint
