#include <algorithm>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "base/figure.h"
#include "cli/common_flags.h"
#include "cli/connection_flags.h"
#include "cli/text_table.h"
#include "data/read/row_reader.h"
#include "evaluate/evaluation.h"
#include "model/store/shapes.h"

namespace farpoint::cli {
namespace {

struct FeedbackFlags {
  std::string model;
  Paths data;
  ReadOptions read{.targets = ReadOptions::Targets::kRequired, .keep_text = true};
  bool json = false, allow_missing = false;
  ClientOptions client;
};

// The schema of the version that `model` means, and then the features that only other versions
// take. Each may have gaps, since it is for each version on the server to refuse those.
absl::StatusOr<v1::Schema> SchemaOfAllVersions(const Client& client, const ModelId& model) {
  FARPOINT_ASSIGN_OR_RETURN(const v1::GetModelResponse served, client.GetModel(model));
  v1::Schema schema = served.summary().schema();
  if (schema.targets().empty())
    return Invalid(Quote(model.name), " is a guard, which has no target to score");
  for (const int64_t version : served.versions()) {
    if (model.version || schema.has_image() || version == served.version()) continue;
    FARPOINT_ASSIGN_OR_RETURN(const v1::GetModelResponse other,
                              client.GetModel({model.name, version}));
    const ColumnIndex known(FeatureNames(schema));
    for (const v1::Feature& feature : other.summary().schema().features()) {
      const bool is_target = std::ranges::count(schema.targets(), feature.name()) > 0;
      if (!is_target && known.Candidates(feature.name()).empty()) *schema.add_features() = feature;
    }
  }
  return AllowingMissing(schema);
}

// One for each version and target, under the names that `evaluate` has for them.
Json FeedbackScores(const v1::FeedbackResponse& total, bool classes) {
  Json list = Json::array();
  for (const v1::VersionScores& scores : total.scores()) {
    const auto rows = static_cast<double>(scores.labelled_rows());
    for (const v1::TargetScores& sums : scores.targets()) {
      Json& entry = list.emplace_back(Json{{"version", scores.version()},
                                           {"target", sums.target()},
                                           {"labelled_rows", scores.labelled_rows()},
                                           {"row_errors", scores.row_errors()}});
      if (classes) {
        entry["accuracy"] = static_cast<double>(sums.correct_rows()) / rows;
        entry["expected_accuracy"] = sums.expected_correct_rows() / rows;
      } else {
        entry["rmse"] = std::sqrt(sums.squared_error() / rows);
        entry["expected_rmse"] = std::sqrt(sums.expected_squared_error() / rows);
        entry["coverage"] = static_cast<double>(sums.covered_rows()) / rows;
      }
    }
  }
  return list;
}

std::string FeedbackTable(const Json& scores, int64_t default_version) {
  Lines lines(1);
  for (const auto& column : scores[0].items()) lines[0].push_back(column.key());
  for (const Json& entry : scores) {
    std::vector<std::string>& line = lines.emplace_back();
    for (const Json& cell : entry) {
      line.push_back(cell.is_string()         ? cell.get<std::string>()
                     : cell.is_number_float() ? Figure(cell.get<double>())
                                              : cell.dump());
    }
    if (entry["version"] == default_version) line[0] += " (default)";
  }
  return TextTable(lines, 2);
}

// The reader's errors say where the row is, and the server's do not.
std::string WithPlace(const v1::RowError& error, const Batch& batch) {
  const size_t row = error.row();
  if (batch.inputs.errors.contains(row) || batch.targets.errors.contains(row) ||
      batch.lines.empty())
    return error.error();
  return absl::StrCat("line ", batch.lines[row], ": ", error.error());
}

absl::StatusOr<Exit> SendFeedback(const FeedbackFlags& flags) {
  FARPOINT_ASSIGN_OR_RETURN(const Client client, Client::Create(flags.client));
  FARPOINT_ASSIGN_OR_RETURN(const ModelId model, ParseModelId(flags.model));
  FARPOINT_ASSIGN_OR_RETURN(const v1::Schema schema, SchemaOfAllVersions(client, model));
  const auto opened = RowReader::Open(flags.data, schema, flags.read);
  if (absl::IsNotFound(opened.status()) &&
      absl::StrContains(opened.status().message(), "no column")) {
    return Invalid(opened.status().message(),
                   "; DATA needs the targets, here or in --labels, and the inputs of every loaded "
                   "version or of NAME@VERSION");
  }
  FARPOINT_RETURN_IF_ERROR(opened.status());
  RowReader& reader = **opened;

  v1::FeedbackResponse total;
  std::string first_error;
  while (true) {
    Batch batch;
    FARPOINT_RETURN_IF_ERROR(reader.Read(BatchRows(schema, {}, flags.client.batch_rows), batch));
    if (batch.inputs.size() == 0) break;
    FARPOINT_ASSIGN_OR_RETURN(const v1::FeedbackResponse scored,
                              client.Feedback(model, schema, batch.inputs, batch.targets,
                                              flags.allow_missing, batch.text));
    AddScores(scored, total);
    if (first_error.empty() && !scored.errors().empty()) {
      first_error = WithPlace(scored.errors(0), batch);
    }
  }

  for (const std::string& note : reader.Notes()) Say(reader.name() + ": " + note);
  int64_t labelled = 0;
  for (const v1::VersionScores& scores : total.scores()) {
    labelled = std::max(labelled, scores.labelled_rows());
    const std::string version = absl::StrCat("version ", scores.version());
    if (!scores.error().empty()) Say(version + " was not scored: " + scores.error());
    if (scores.version() != total.version() || first_error.empty()) continue;
    Say(absl::StrCat(reader.name(), ": ", version, " could not score ",
                     Count(scores.row_errors(), "row"), "; see ", first_error));
  }
  if (labelled == 0) return Invalid(reader.name(), " has no labelled row that could be scored");
  const Json scores = FeedbackScores(total, !schema.classes().empty());
  std::cout << (flags.json ? ToText(scores, 2) + "\n"
                           : FeedbackTable(scores, model.version ? -1 : total.version()));
  return Exit::kDone;
}

}  // namespace

Command DeclareFeedback(CLI::App& app) {
  const auto flags = std::make_shared<FeedbackFlags>();
  app.add_option("MODEL", flags->model,
                 "A served model: NAME for every loaded version, or NAME@VERSION")
      ->required()
      ->type_name("");
  DeclareDataArgument(app, flags->data,
                      "Rows with their true targets, or the files of serve --log-rows");
  DeclareLabelFlags(app, flags->read);
  app.add_flag("--allow-missing", flags->allow_missing,
               "Impute a gap even in a column that had none in training");
  app.add_flag("--json", flags->json, "Print JSON");
  DeclareConnectionFlags(app, flags->client);
  app.get_option("--server")->required()->description("The server, or replicas joined by commas");
  DeclareDecimalFlag(app, flags->read.decimal);
  DeclareDateOrderFlag(app, flags->read.date_order);
  return [flags] { return SendFeedback(*flags); };
}

}  // namespace farpoint::cli
