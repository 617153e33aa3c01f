#include "evaluate/evaluation.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "data/read/dataset_reader.h"
#include "evaluate/scores.h"
#include "model/likelihood/likelihood.h"

namespace farpoint {
namespace {

size_t BadRows(const Predictions& predictions) {
  return predictions.rows - std::ranges::count(predictions.error, "");
}

void NoteTargets(const Answered& file, std::vector<std::string>& notes) {
  const Rows& targets = file.batch.targets;
  size_t gaps = 0, unseen = 0;
  for (size_t row = 0; row < targets.size(); ++row) {
    if (!file.predictions.error[row].empty()) continue;
    gaps += std::ranges::any_of(targets[row], [](double y) { return std::isnan(y); });
    unseen += !file.predictions.predicted_class.empty() && targets[row][0] == kUnseen;
  }
  if (gaps > 0) {
    notes.push_back(
        absl::StrCat(file.name, ": no usable target in ", Count(gaps, "row"),
                     targets.errors.empty() ? "" : "; see " + targets.errors.begin()->second));
  }
  if (unseen > 0) {
    notes.push_back(absl::StrCat(file.name, ": a class that the model does not know in ",
                                 Count(unseen, "row")));
  }
}

Json ScoresJson(const v1::Schema& schema, const Answered& file, RowSet set, int target = -1) {
  const Scores scores = Score(schema, file.predictions, file.batch.targets, set, target);
  Json json = {{"rows", scores.rows}};
  for (const auto& [name, value] : NamedScores(schema, scores)) json[name] = value;
  return json;
}

Json SeparationJson(const std::vector<double>& ordinary, const std::vector<double>& unfamiliar) {
  const Separation separation = Separate(ordinary, unfamiliar);
  return {{"auroc", separation.auroc}, {"fpr_at_95_tpr", separation.fpr_at_95_tpr}};
}

template <typename Repeated>
Json List(const Repeated& values) {
  return std::vector<typename Repeated::value_type>(values.begin(), values.end());
}

}  // namespace

absl::StatusOr<Answered> AnswerFile(const Predictor& predictor, const Paths& paths,
                                    const ReadOptions& read, const PredictOptions& options,
                                    ThreadPool* pool, std::vector<std::string>& notes) {
  FARPOINT_ASSIGN_OR_RETURN(const auto reader, RowReader::Open(paths, predictor.schema(), read));
  Answered file{reader->name()};
  FARPOINT_ASSIGN_OR_RETURN(file.batch, ReadAll(*reader));
  for (const std::string& note : reader->Notes()) notes.push_back(file.name + ": " + note);
  FARPOINT_ASSIGN_OR_RETURN(file.predictions, predictor.Predict(file.batch.inputs, options, pool));
  if (const size_t bad = BadRows(file.predictions); bad > 0) {
    const std::string& first =
        *std::ranges::find(file.predictions.error, false, &std::string::empty);
    if (bad == file.predictions.rows) {
      return Invalid(file.name, ": no row could be answered; see ", first);
    }
    notes.push_back(absl::StrCat(file.name, ": left out ", Count(bad, "bad row"), "; see ", first));
  }
  NoteTargets(file, notes);
  return file;
}

Json EvaluationJson(const v1::Schema& schema, const Answered& test,
                    const std::vector<Answered>& unfamiliar) {
  Json json = ScoresJson(schema, test, RowSet::kAll);
  json["bad_rows"] = BadRows(test.predictions);
  json["flagged"] = ScoresJson(schema, test, RowSet::kFlagged);
  json["unflagged"] = ScoresJson(schema, test, RowSet::kUnflagged);
  for (int t = 0; schema.targets_size() > 1 && t < schema.targets_size(); ++t) {
    json["targets"][schema.targets(t)] = ScoresJson(schema, test, RowSet::kAll, t);
  }
  json["ood"] = Json::array();
  for (const Answered& file : unfamiliar) {
    const Predictions &ordinary = test.predictions, &odd = file.predictions;
    const Scores scores = Score(schema, odd, {});
    json["ood"].push_back(
        {{"file", file.name},
         {"rows", scores.rows},
         {"bad_rows", BadRows(odd)},
         {"flagged_rate", scores.flagged_rate},
         {"ood_score", SeparationJson(ordinary.ood_score, odd.ood_score)},
         {"distributional_entropy",
          SeparationJson(ordinary.distributional_entropy, odd.distributional_entropy)}});
  }
  return json;
}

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

std::string ToText(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace farpoint
