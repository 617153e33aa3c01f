#include "model/store/summary.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/figure.h"
#include "data/table/text.h"
#include "farpoint/model_file.h"
#include "model/store/enum_names.h"
#include "model/store/shapes.h"

namespace farpoint {

std::string Describe(const v1::Choice& choice) {
  if (!choice.has_gain()) return choice.chosen();
  return absl::StrCat(choice.chosen(), choice.chosen() == "none" ? " (one would fit " : " (fits ",
                      Figure(std::exp(choice.gain())), " times as well)");
}

v1::ModelSummary Summarize(const v1::Model& model) {
  v1::ModelSummary summary;
  summary.set_family(model.stages().empty() ? "guard" : model.family());
  summary.set_checksum(Checksum(model));
  summary.set_format_version(model.format_version());
  *summary.mutable_schema() = model.schema();
  for (const v1::Stage& stage : model.stages()) {
    v1::LayerSummary& layer = *summary.add_layers();
    layer.set_kind(v1::Stage::descriptor()->FindFieldByNumber(stage.kind_case())->name());
    layer.set_hybrid(FirstLayer(stage).has_inducing_deviations());
    layer.set_inducing_points(FirstLayer(stage).inducing_points().rows());
    layer.set_outputs(ChannelCount(stage));
  }
  summary.set_samples(model.samples());
  summary.set_ood_score(EnumName(model.ood_score().kind()));
  summary.set_false_alarm_rate(model.calibration().false_alarm_rate());
  summary.set_calibration_rows(model.calibration().ood_scores_size());
  *summary.mutable_calibration_scores() = model.calibration().scores_in_order();
  summary.set_calibration_in_time_order(model.schema().in_time_order());

  const v1::Training& training = model.training();
  summary.set_training_rows(training.rows());
  summary.set_training_steps(training.kept().step());
  summary.set_data_hash(absl::StrFormat("%08x", training.data_hash()));
  if (training.kept().has_held_out_log_likelihood()) {
    summary.set_held_out_log_likelihood(training.kept().held_out_log_likelihood());
  }
  *summary.mutable_feature_relevance() = training.feature_relevance();
  *summary.mutable_latent_relevance() = training.latent_relevance();
  for (const v1::Choice& choice : training.choices()) {
    summary.add_choices(choice.part() + ": " + Describe(choice));
  }
  for (const v1::Update& update : training.updates()) {
    summary.add_descent(
        absl::StrCat("from ", update.parent(), ", by ", Count(update.rows(), "row"),
                     update.faults() > 0 ? " and " + Count(update.faults(), "fault") : "",
                     update.refitted() ? "; the network was fitted again" : ""));
  }
  return summary;
}

}  // namespace farpoint
