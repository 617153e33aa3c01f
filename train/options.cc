#include "train/options.h"

#include <cmath>

#include "absl/strings/str_join.h"
#include "base/option_name.h"
#include "base/range.h"
#include "model/store/enum_names.h"
#include "train/family.h"

namespace farpoint {

absl::Status TrainOptions::Validate() const {
  absl::Status status;
  ForEachOption(*this, [&]<typename T>(const OptionInfo& info, const T& field) {
    if constexpr (std::is_arithmetic_v<OptionValue<T>>) {
      using Number = std::conditional_t<std::is_integral_v<OptionValue<T>>, int64_t, double>;
      if (std::isinf(info.least)) return;
      status.Update(
          CheckRange<Number>(info.name, std::optional<Number>(field), info.least, info.most));
    }
  });
  FARPOINT_RETURN_IF_ERROR(status);
  if (learning_rate && !(*learning_rate > 0 && std::isfinite(*learning_rate))) {
    return Invalid(OptionName("learning_rate") + " must be positive");
  }
  if (holdout && !(*holdout >= 0 && *holdout < 1)) {
    return Invalid(OptionName("holdout") + " must be at least 0 and below 1");
  }
  if (false_alarm_rate && !(*false_alarm_rate > 0 && *false_alarm_rate < 1)) {
    return Invalid(OptionName("false_alarm_rate") +
                   " must be a fraction between 0 and 1, such as 0.05");
  }
  if (plain && (memory > 0 || transform.value_or(v1::TRANSFORM_NONE) != v1::TRANSFORM_NONE)) {
    return Invalid(OptionName("plain") + " is the papers' model alone, without " +
                   OptionName("memory") + " or " + OptionName("transform"));
  }
  if (!columns.exposure.empty() && transform.value_or(v1::TRANSFORM_AUTO) != v1::TRANSFORM_AUTO) {
    return Invalid(OptionName("exposure"), " brings its own log link; leave out ",
                   OptionName("transform"));
  }
  if (!columns.weight.empty() && bound == v1::BOUND_COLLAPSED) {
    return Invalid(OptionName("bound", "collapsed"), " takes no ", OptionName("weight"));
  }
  if (!time.empty() && split == v1::SPLIT_RANDOM) {
    return Invalid(OptionName("time"), " makes the rows a series, which ",
                   OptionName("split", "random"), " denies");
  }
  if (!family) return absl::OkStatus();
  FARPOINT_ASSIGN_OR_RETURN(const Family found, FindFamily(*family));
  return CheckFamily(*this, found);
}

std::map<std::string, std::string> ChosenOptions(const TrainOptions& options) {
  std::map<std::string, std::string> chosen;
  ForEachOption(options, [&]<typename T>(const OptionInfo& info, const T& field) {
    if (field == T()) return;
    if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      chosen[info.name] = absl::StrJoin(field, ",");
    } else {
      chosen[info.name] = absl::StrCat(*std::optional(field));
    }
  });
  return chosen;
}

}  // namespace farpoint
