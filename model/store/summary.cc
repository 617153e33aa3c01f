#include "model/store/summary.h"

#include "absl/strings/str_format.h"
#include "farpoint/model_file.h"
#include "model/store/envelope.h"
#include "model/store/shapes.h"

namespace farpoint {

v1::ModelSummary Summarize(const v1::Model& model) {
  v1::ModelSummary summary;
  summary.set_family(model.family());
  summary.set_checksum(Checksum(model));
  summary.set_format_version(kFormatVersion);
  *summary.mutable_schema() = model.schema();
  for (const v1::Stage& stage : model.stages()) {
    v1::LayerSummary& layer = *summary.add_layers();
    layer.set_kind(v1::Stage::descriptor()->FindFieldByNumber(stage.kind_case())->name());
    layer.set_hybrid(FirstLayer(stage).has_inducing_deviations());
    layer.set_inducing_points(FirstLayer(stage).inducing_points().rows());
    layer.set_outputs(ChannelCount(stage));
  }
  summary.set_samples(model.samples());
  summary.set_ood_score(model.ood_score().kind());
  summary.set_false_alarm_rate(model.calibration().false_alarm_rate());
  summary.set_calibration_rows(model.calibration().ood_scores_size());

  const v1::Training& training = model.training();
  summary.set_training_rows(training.rows());
  summary.set_training_steps(training.kept().step());
  summary.set_data_hash(absl::StrFormat("%08x", training.data_hash()));
  if (training.kept().has_held_out_log_likelihood()) {
    summary.set_held_out_log_likelihood(training.kept().held_out_log_likelihood());
  }
  *summary.mutable_feature_relevance() = training.feature_relevance();
  *summary.mutable_latent_relevance() = training.latent_relevance();
  return summary;
}

}  // namespace farpoint
