#include "cli/score_words.h"

#include <map>

namespace farpoint::cli {

std::string ScoreLabel(const std::string& key) {
  return key.starts_with("mrae") ? "relative_error" + key.substr(4) : key;
}

std::string ScoreMeaning(const std::string& key) {
  static const auto& meanings = *new std::map<std::string, std::string>{
      {"log_likelihood", "overall fit; higher is better"},
      {"rmse", "typical error"},
      {"mrae", "mean error, as a share of the target"},
      {"coverage", "share inside the 95% interval"},
      {"interval_score", "its width plus misses; lower is better"},
      {"expected_rmse", "the error that the model expects"},
      {"flagged_rate", "share that is unfamiliar"},
      {"accuracy", "share that is right"},
      {"expected_accuracy", "the share that the model expects"},
      {"calibration_error", "how far its confidence is off"},
      {"auc", "ranking; 0.5 is chance, 1 perfect"},
      {"precision", "share of its calls that are right"},
      {"recall", "share of the cases that it finds"},
      {"average_precision", "precision over all thresholds"},
      {"cost", "of a row's decision, on average"},
      {"expected_cost", "the cost that the model expects"},
      {"review_rate", "share sent to a person"},
      {"cost_with_review", "if that person is always right"}};
  const auto found = meanings.find(key);
  return found == meanings.end() ? "" : found->second;
}

}  // namespace farpoint::cli
