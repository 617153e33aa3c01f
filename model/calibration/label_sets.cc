#include "model/calibration/label_sets.h"

#include <algorithm>
#include <functional>

#include "base/option_name.h"
#include "model/calibration/conformal.h"

namespace farpoint {

void CalibrateLabelSets(const Predictions& answers, const Rows& labels, const Indices& rows,
                        const v1::Calibration& old, v1::Calibration& calibration) {
  constexpr int kEnoughRows = 100;
  if (answers.probabilities.empty()) return;
  const int classes = static_cast<int>(answers.probabilities.size() / answers.rows);
  std::vector<v1::ClassScores> scores(classes);
  bool labelled = false;
  for (const size_t row : rows) {
    if (row >= labels.size() || !(labels.values[row] >= 0)) continue;
    const auto label = static_cast<size_t>(labels.values[row]);
    scores[label].add_probabilities(answers.probabilities[row * classes + label]);
    labelled = true;
  }
  calibration.clear_classes();
  const bool has_old = old.classes_size() == classes;
  for (int c = 0; c < classes && (labelled || has_old); ++c) {
    std::ranges::sort(*scores[c].mutable_probabilities(), std::greater());
    const bool too_few = has_old && scores[c].probabilities_size() <
                                        std::min(old.classes(c).probabilities_size(), kEnoughRows);
    *calibration.add_classes() = too_few ? old.classes(c) : scores[c];
  }
}

absl::Status CheckLabelSets(const v1::Model& model, const PredictOptions& options) {
  if (!options.sets || !model.calibration().classes().empty()) return absl::OkStatus();
  return Invalid(
      OptionName("sets"),
      model.schema().classes().empty()
          ? " needs a model that predicts classes"
          : " needs a model that was calibrated on labelled rows; calibrate this one on some");
}

void WriteLabelSet(size_t row, Predictions& answers) {
  if (!answers.options.sets) return;
  const auto& classes = answers.model->calibration().classes();
  const double* probabilities = &answers.probabilities[row * classes.size()];
  const auto first = answers.label_set.begin() + row * classes.size();
  auto end = first;
  for (int c = 0; c < classes.size(); ++c) {
    const auto& held_out = classes[c].probabilities();
    const int rank = ConformalRank(answers.options.interval_level, held_out.size());
    if (rank > held_out.size() || probabilities[c] >= held_out[rank - 1]) *end++ = c;
  }
  if (end == first) *end++ = answers.predicted_class[row];
  std::ranges::sort(first, end, {}, [&](int c) { return std::pair(-probabilities[c], c); });
}

}  // namespace farpoint
