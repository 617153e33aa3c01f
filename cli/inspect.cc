#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "cli/connection_flags.h"
#include "cli/text_table.h"
#include "evaluate/evaluation.h"
#include "evaluate/summary_json.h"
#include "model/likelihood/likelihood.h"

namespace farpoint::cli {
namespace {

struct InspectFlags {
  std::string model;
  bool json = false;
  ClientOptions client;
};

std::string List(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  return QuoteList({texts.begin(), texts.end()});
}

std::string Percent(double share) { return absl::StrFormat("%5.1f%%", 100 * share); }

void AddOverview(const v1::ModelSummary& summary, Lines& lines) {
  const v1::Schema& schema = summary.schema();
  lines.push_back({"family", summary.family()});
  const std::string task = LikelihoodOf(schema).traits().task;
  lines.push_back({"task", schema.targets().empty() ? task + ": the flag alone, without a target"
                                                    : task + " of " + List(schema.targets())});
  if (!schema.classes().empty()) lines.push_back({"classes", List(schema.classes())});
  std::vector<std::string> costs;
  for (const v1::ClassCost& cost : schema.costs()) {
    costs.push_back(FormatNumber(cost.cost()) + " to miss " + Quote(cost.label()));
  }
  if (schema.has_review_cost()) costs.push_back(FormatNumber(schema.review_cost()) + " to review");
  if (!costs.empty()) lines.push_back({"costs", absl::StrJoin(costs, ", ")});
  if (const v1::ImageShape& image = schema.image(); schema.has_image()) {
    lines.push_back({"images", absl::StrCat(image.width(), "x", image.height(),
                                            image.channels() == 1 ? ", grey" : ", colour")});
  }
  for (int i = 0; i < summary.layers_size(); ++i) {
    const v1::LayerSummary& layer = summary.layers(i);
    lines.push_back({absl::StrCat("layer ", i + 1),
                     absl::StrCat(layer.kind(), layer.hybrid() ? " with a hybrid kernel, " : ", ",
                                  Count(layer.inducing_points(), "inducing point"), ", ",
                                  Count(layer.outputs(), "output"))});
  }
  if (summary.samples() > 0) lines.push_back({"samples", absl::StrCat(summary.samples())});
  for (const std::string& choice : summary.choices()) lines.push_back({"chosen", choice});
  lines.push_back(
      {"flag", summary.calibration_rows() == 0
                   ? summary.ood_score() + " score, not calibrated"
                   : absl::StrFormat("%s score, %.3g%% false alarms, calibrated on %s",
                                     summary.ood_score(), 100 * summary.false_alarm_rate(),
                                     Count(summary.calibration_rows(), "row"))});
  const std::string steps =
      summary.layers().empty() ? "" : ", " + Count(summary.training_steps(), "step");
  lines.push_back({"training", absl::StrCat(Count(summary.training_rows(), "row"), " (hash ",
                                            summary.data_hash(), ")", steps)});
  for (const std::string& update : summary.descent()) lines.push_back({"learned", update});
  if (!schema.na_values().empty()) lines.push_back({"gaps", List(schema.na_values())});
  lines.push_back({"checksum", absl::StrCat(summary.checksum(), " (file format ",
                                            summary.format_version(), ")")});
}

std::string Holds(const v1::Feature& feature) {
  if (feature.kind() == v1::FEATURE_KIND_TIMESTAMP) return "timestamps";
  if (feature.categories().empty()) return "numbers";
  return List(feature.categories()) + (feature.open_categories() ? "; new ones are ordinary" : "");
}

void PrintRelevance(const v1::ModelSummary& summary) {
  Lines features = {{"feature", "relevance", "holds"}};
  for (int i = 0; i < summary.schema().features_size(); ++i) {
    const v1::Feature& feature = summary.schema().features(i);
    features.push_back(
        {feature.name(),
         i < summary.feature_relevance_size() ? Percent(summary.feature_relevance(i)) : "",
         absl::StrCat(Holds(feature), feature.may_be_missing() ? "; may be missing" : "")});
  }
  Lines latents = {{"latent direction", "relevance"}};
  for (const double share : summary.latent_relevance()) {
    latents.push_back({absl::StrCat(latents.size()), Percent(share)});
  }
  for (const Lines* table : {&features, &latents}) {
    if (table->size() > 1) std::cout << "\n" << TextTable(*table, 3);
  }
}

absl::StatusOr<Exit> Inspect(const InspectFlags& flags) {
  v1::ModelSummary summary;
  Json json = Json::object();
  Lines lines;
  if (flags.client.server.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(flags.model));
    summary = predictor->summary();
  } else {
    FARPOINT_ASSIGN_OR_RETURN(const Client client, Client::Create(flags.client));
    FARPOINT_ASSIGN_OR_RETURN(const ModelId id, ParseModelId(flags.model));
    FARPOINT_ASSIGN_OR_RETURN(const v1::GetModelResponse served, client.GetModel(id));
    summary = served.summary();
    const std::vector<int64_t> versions(served.versions().begin(), served.versions().end());
    json = {{"model", served.model()}, {"version", served.version()}, {"versions", versions}};
    lines.push_back(
        {"model", absl::StrCat(served.model(), "@", served.version(),
                               " (versions loaded: ", absl::StrJoin(versions, ", "), ")")});
  }
  if (flags.json) {
    json.update(SummaryJson(summary));
    std::cout << ToText(json, 2) << "\n";
  } else {
    AddOverview(summary, lines);
    std::cout << TextTable(lines, 2);
    PrintRelevance(summary);
  }
  return Exit::kDone;
}

}  // namespace

Command DeclareInspect(CLI::App& app) {
  const auto flags = std::make_shared<InspectFlags>();
  app.add_option("MODEL", flags->model, "A model file")->required()->type_name("");
  app.add_flag("--json", flags->json, "Print JSON");
  DeclareConnectionFlags(app, flags->client);
  return [flags] { return Inspect(*flags); };
}

}  // namespace farpoint::cli
