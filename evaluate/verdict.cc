#include "evaluate/verdict.h"

#include <array>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/figure.h"

namespace farpoint {
namespace {

double MarginOf(const ScoreRule& rule, const Difference& difference) {
  return rule.absolute + rule.relative * std::abs(difference.older);
}

}  // namespace

const char* NameOf(Outcome outcome) {
  constexpr std::array kNames = {"better", "same", "worse", "unknown"};
  return kNames[static_cast<int>(outcome)];
}

Outcome ScoreComparison::Judge() const {
  const double loss = rule->sign * difference.value(), margin = MarginOf(*rule, difference);
  if (loss - difference.error > margin) return Outcome::kWorse;
  if (loss + difference.error < -margin) return Outcome::kBetter;
  return loss + difference.error <= 2 * margin ? Outcome::kSame : Outcome::kUnknown;
}

std::string ScoreComparison::Describe() const {
  const double older = difference.older, newer = difference.newer;
  const bool share = rule->relative == 0;
  const std::string values =
      share ? absl::StrFormat("%.1f%% against %.1f%%", 100 * newer, 100 * older)
            : Figure(newer) + " against " + Figure(older);
  if (Judge() == Outcome::kUnknown) {
    return absl::StrCat(name, " is ", values,
                        ", and these rows cannot rule out a loss that matters");
  }
  const char* way = newer > older ? "higher" : "lower";
  if (share || older <= 0) return absl::StrCat(name, " is ", way, ": ", values);
  if (newer >= 2 * older)
    return absl::StrFormat("%s is %.3g times as high: %s", name, newer / older, values);
  return absl::StrFormat("%s is %.0f%% %s: %s", name, 100 * std::abs(newer / older - 1), way,
                         values);
}

Outcome JudgeAll(const std::vector<ScoreComparison>& scores) {
  bool gain = false, main_gain = false, doubt = false, grave_doubt = false, judged = false;
  for (const ScoreComparison& score : scores) {
    if (!score.rule) continue;
    const Outcome outcome = score.Judge();
    if (outcome == Outcome::kWorse) return outcome;
    judged = true;
    gain |= outcome == Outcome::kBetter;
    main_gain |= outcome == Outcome::kBetter && score.rule->main;
    doubt |= outcome == Outcome::kUnknown;
    grave_doubt |= outcome == Outcome::kUnknown && score.rule->sign * score.difference.value() >
                                                       MarginOf(*score.rule, score.difference);
  }
  if (!judged || grave_doubt || (doubt && !main_gain)) return Outcome::kUnknown;
  return gain ? Outcome::kBetter : Outcome::kSame;
}

}  // namespace farpoint
