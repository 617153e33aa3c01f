// From the differences between two models' scores to a verdict.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluate/jackknife.h"

namespace farpoint {

enum class Outcome { kBetter, kSame, kWorse, kUnknown };
const char* NameOf(Outcome outcome);

// How a score is judged. Its margin, absolute + relative × |the older value|, is what training with
// another seed may lose. A loss of twice the margin matters.
struct ScoreRule {
  int sign;  // 1 if a higher value is worse, and otherwise -1.
  double absolute, relative;
  bool main = false;  // Whether it is the error of the predictions.
};

struct ScoreComparison {
  std::string name;
  Difference difference;
  std::optional<ScoreRule> rule;  // Without one, the score is only shown.

  // Worse or better if the whole interval lies beyond the margin, and the same if it rules out a
  // loss that matters. It needs a rule.
  Outcome Judge() const;
  // As in "rmse is 26% lower: 0.2 against 0.27".
  std::string Describe() const;
};

// Worse if any score is. Otherwise unknown if any score is, or there is none; but a lower error
// outweighs a score that shows no loss and only lacks the rows to rule one out.
Outcome JudgeAll(const std::vector<ScoreComparison>& scores);

}  // namespace farpoint
