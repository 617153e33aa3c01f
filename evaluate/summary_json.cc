#include "evaluate/summary_json.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "model/likelihood/likelihood.h"

namespace farpoint {
namespace {

template <typename Repeated>
Json List(const Repeated& values) {
  return std::vector<typename Repeated::value_type>(values.begin(), values.end());
}

}  // namespace

Json SummaryJson(const v1::ModelSummary& summary) {
  const v1::Schema& schema = summary.schema();
  Json features = Json::array(), layers = Json::array(), costs = Json::object(), image;
  for (const v1::ClassCost& cost : schema.costs()) costs[cost.label()] = cost.cost();
  for (int i = 0; i < schema.features_size(); ++i) {
    const v1::Feature& feature = schema.features(i);
    features.push_back(
        {{"name", feature.name()},
         {"categories", List(feature.categories())},
         {"may_be_missing", feature.may_be_missing()},
         {"relevance",
          i < summary.feature_relevance_size() ? Json(summary.feature_relevance(i)) : Json()}});
  }
  for (const v1::LayerSummary& layer : summary.layers()) {
    layers.push_back({{"kind", layer.kind()},
                      {"hybrid", layer.hybrid()},
                      {"inducing_points", layer.inducing_points()},
                      {"outputs", layer.outputs()}});
  }
  if (schema.has_image()) {
    image = {{"height", schema.image().height()},
             {"width", schema.image().width()},
             {"channels", schema.image().channels()}};
  }
  return {
      {"family", summary.family()},
      {"task", LikelihoodOf(schema).traits().task},
      {"checksum", summary.checksum()},
      {"format_version", summary.format_version()},
      {"targets", List(schema.targets())},
      {"classes", List(schema.classes())},
      {"costs", costs},
      {"review_cost", schema.has_review_cost() ? Json(schema.review_cost()) : Json()},
      {"weight", schema.weight().empty() ? Json() : Json(schema.weight())},
      {"exposure",
       ExposureColumn(schema) < 0 ? Json() : Json(schema.features(ExposureColumn(schema)).name())},
      {"features", features},
      {"image", image},
      {"na_values", List(schema.na_values())},
      {"layers", layers},
      {"samples", summary.samples()},
      {"latent_relevance", List(summary.latent_relevance())},
      {"choices", List(summary.choices())},
      {"descent", List(summary.descent())},
      {"ood_score", summary.ood_score()},
      {"false_alarm_rate",
       summary.calibration_rows() > 0 ? Json(summary.false_alarm_rate()) : Json()},
      {"calibration_rows", summary.calibration_rows()},
      {"training_rows", summary.training_rows()},
      {"training_steps", summary.training_steps()},
      {"data_hash", summary.data_hash()},
      {"held_out_log_likelihood",
       summary.has_held_out_log_likelihood() ? Json(summary.held_out_log_likelihood()) : Json()}};
}

}  // namespace farpoint
