#include "train/refine/review.h"

#include <cmath>

#include "absl/strings/str_join.h"
#include "base/option_name.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

// How well the training rows' mean, or their shares of the classes, do on the calibration rows.
Scores ScoreConstant(const Prepared& job) {
  v1::Schema schema = job.data.schema;
  schema.clear_distribution();  // Only its squared error is compared.
  std::vector<double> constant(OutputCount(schema));
  const double share = 1.0 / static_cast<double>(job.split.training.size());
  for (const size_t row : ResampleByWeight(job.split.training, job.data.targets)) {
    const std::span<const double> y = job.data.targets[row];
    if (!schema.classes().empty()) constant[static_cast<size_t>(y[0])] += share;
    for (int t = 0; t < NumericTargets(schema); ++t) constant[t] += share * y[t];
  }

  const size_t rows = job.calibration.targets.size();
  Predictions answers{
      .rows = rows, .error = std::vector<std::string>(rows), .is_ood = std::vector<double>(rows)};
  std::vector<double>& filled = schema.classes().empty() ? answers.mean : answers.probabilities;
  for (size_t row = 0; row < rows; ++row)
    filled.insert(filled.end(), constant.begin(), constant.end());
  answers.variance.assign(answers.mean.size(), 1);
  answers.lower = answers.upper = answers.mean;
  answers.predicted_class.resize(rows);
  return Score(schema, answers, job.calibration.targets);
}

}  // namespace

std::vector<std::string> NoteIdleOptions(const TrainOptions& options, const v1::Model& model) {
  const bool guard = model.stages().empty(), deep = model.stages_size() > 1;
  const bool images = model.schema().has_image();
  const std::map<std::string, std::string> chosen = ChosenOptions(options);
  std::vector<std::string> idle;
  const auto note = [&](std::initializer_list<const char*> names, bool apply) {
    for (const char* name : names) {
      if (!apply && chosen.contains(name)) idle.push_back(OptionName(name));
    }
  };
  note({"family", "layers", "inducing", "steps", "restarts", "bound", "learning_rate"}, !guard);
  note({"batch"}, !guard && model.training().options().bound() != v1::BOUND_COLLAPSED);
  note({"width", "samples"}, deep);
  note({"mean_function"}, deep && model.family() != "mgp");
  note({"memory"}, options.memory == 0 || (!guard && !images));
  note({"transform"}, NumericTargets(model.schema()) > 0);
  note({"keep_wild"}, !images);
  if (idle.empty()) return {};
  return {absl::StrCat(absl::StrJoin(idle, ", "), idle.size() > 1 ? " do" : " does",
                       " not apply to ", guard ? "a guard" : "this " + model.family() + " model")};
}

std::vector<std::string> NoteUselessModel(const Prepared& job, const Scores& held_out) {
  constexpr double kLeastGain = 0.01;  // As a share of the constant's error or log loss.
  if (job.data.schema.targets().empty()) return {};
  const Scores constant = ScoreConstant(job);
  const double gain =
      job.data.schema.classes().empty()
          ? 1 - held_out.rmse / constant.rmse
          : (held_out.log_likelihood - constant.log_likelihood) / -constant.log_likelihood;
  if (!(gain < kLeastGain)) return {};
  const bool hasty = job.options.learning_rate > kDefaultLearningRate;
  return {absl::StrCat("warning: on held-out rows the model is no better than a constant; ",
                       hasty               ? "try a smaller " + OptionName("learning_rate")
                       : job.options.steps ? "try more " + OptionName("steps") +
                                                 ", or check that the inputs bear on the target"
                                           : "check that the inputs bear on the target")};
}

}  // namespace farpoint
