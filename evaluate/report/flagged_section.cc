#include "evaluate/report/flagged_section.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/escaping.h"
#include "data/formats/image/image.h"
#include "evaluate/report/drift_check.h"
#include "evaluate/scores.h"
#include "model/drift/bins.h"
#include "model/outputs/outputs.h"

namespace farpoint {
namespace {

constexpr size_t kShownRows = 10, kShownMisses = 5, kShownCauses = 12, kMaxShownBytes = 200;

std::string PngOf(const v1::ImageShape& shape, std::span<const double> pixels) {
  return absl::Base64Escape(
      EncodePng({shape.height(), shape.width(), shape.channels(), {pixels.begin(), pixels.end()}}));
}

absl::StatusOr<Predictions> Blame(const Predictor& predictor, const Answered& file,
                                  const Indices& rows, int inputs, ThreadPool& pool) {
  const Rows& all = file.batch.inputs;
  Rows some{all.width};
  for (const size_t row : rows)
    some.values.insert(some.values.end(), all[row].begin(), all[row].end());
  return predictor.Predict(
      some, {.explain = predictor.schema().has_image() ? 0 : inputs, .allow_missing = true}, &pool);
}

// One input of a row, beside its range in the training rows and the value that the other inputs
// lead one to expect. `text` is the cell of a category.
Json Reason(const v1::Model& model, int index, double value, double expected,
            std::string_view text) {
  const v1::Feature& feature = model.schema().features(index);
  Json reason = {{"name", feature.name()}, {"value", value}};
  if (std::isnan(value)) {
    reason["value"] = "missing";
  } else if (!feature.categories().empty()) {
    reason["value"] = std::string(Trim(text).substr(0, kMaxShownBytes));
    reason["new"] = value == kUnseen;
    if (value != kUnseen && expected >= 0 && expected != value)
      reason["expected"] = SpellValue(feature, expected);
  } else if (feature.kind() == v1::FEATURE_KIND_TIMESTAMP) {
    reason["time"] = feature.time_of_day() ? "of day" : "dated";
  } else {
    reason["expected"] = expected;
    if (model.has_profile() && !model.profile().features(index).edges().empty()) {
      const auto& edges = model.profile().features(index).edges();
      reason["range"] = {JustAbove(edges[0]), *edges.rbegin()};
      reason["within"] = Narrowed(value) > edges[0] && Narrowed(value) <= *edges.rbegin();
    }
  }
  return reason;
}

absl::StatusOr<Json> Examples(const Predictor& predictor, const Answered& file, const Indices& rows,
                              ThreadPool& pool) {
  constexpr double kLeastShare = 0.1;
  const v1::Schema& schema = predictor.schema();
  const Batch& batch = file.batch;
  const Predictions& answers = file.predictions;
  FARPOINT_ASSIGN_OR_RETURN(const Predictions blame, Blame(predictor, file, rows, 3, pool));
  Json list = Json::array();
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t row = rows[i];
    Json entry = {{"score", answers.ood_score[row]},
                  {"p", answers.ood_p_value[row]},
                  {"flagged", answers.is_ood[row] == 1},
                  {"error", answers.error[row]},
                  {"reasons", Json::array()}};
    if (!answers.mean.empty()) {
      entry["prediction"] = answers.mean[row * schema.targets_size()];
    } else if (!answers.predicted_class.empty()) {
      entry["prediction"] = SpellTarget(
          schema, (answers.decision.empty() ? answers.predicted_class : answers.decision)[row]);
    }
    if (schema.has_image()) {
      entry["place"] =
          batch.kept.size() > 0 ? batch.kept[row * (batch.kept.size() / answers.rows)] : "";
      entry["png"] = PngOf(schema.image(), batch.inputs[row]);
    } else {
      entry["place"] = file.Place(row);
    }
    std::vector<std::string_view> texts;
    CategoryTexts(schema, batch, row, texts);
    for (size_t k = 0, at = i * blame.blamed; k < blame.blamed && answers.error[row].empty();
         ++k, ++at) {
      const int j = blame.ood_features[at];
      if (j < 0 || (k > 0 && blame.ood_share[at] < kLeastShare)) continue;
      entry["reasons"].push_back(
          Reason(predictor.model(), j, blame.ood_value[at], blame.ood_expected[at], texts[j]));
    }
    list.push_back(std::move(entry));
  }
  return list;
}

// The column that a row's error names.
std::string CauseOfError(const v1::Schema& schema, std::span<const double> values,
                         const std::string& error) {
  for (int j = 0; j < schema.features_size(); ++j) {
    const std::string& name = schema.features(j).name();
    if (std::isnan(values[j]) && error.find("column " + Quote(name)) != std::string::npos)
      return name + ", missing or unreadable";
  }
  return "a row that cannot be read";
}

// The flagged `rows` by the input most to blame, the commonest cause first. Each keeps their order.
absl::StatusOr<std::vector<std::pair<std::string, Indices>>> ByCause(const Predictor& predictor,
                                                                     const Answered& file,
                                                                     const Indices& rows,
                                                                     ThreadPool& pool) {
  const v1::Schema& schema = predictor.schema();
  FARPOINT_ASSIGN_OR_RETURN(const Predictions blame, Blame(predictor, file, rows, 1, pool));
  std::map<std::string, Indices> by_name;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string& error = file.predictions.error[rows[i]];
    by_name[error.empty() ? schema.features(blame.ood_features[i]).name()
                          : CauseOfError(schema, file.batch.inputs[rows[i]], error)]
        .push_back(rows[i]);
  }
  std::vector<std::pair<std::string, Indices>> causes(by_name.begin(), by_name.end());
  std::ranges::stable_sort(causes, std::greater(),
                           [](const auto& cause) { return cause.second.size(); });
  return causes;
}

}  // namespace

absl::StatusOr<Json> FlaggedSection(const Predictor& predictor, const Answered& file,
                                    ThreadPool& pool) {
  const Predictions& answers = file.predictions;
  const std::vector<double> scores = WithErrorsOnTop(answers.ood_score);
  const bool images = predictor.schema().has_image();
  Indices flagged, others;  // Each with the most unfamiliar first.
  Indices ranked =
      images ? RowsIn(RowSet::kAll, answers, AllRows(answers.rows)) : AllRows(answers.rows);
  std::ranges::stable_sort(ranked, std::greater(), [&](size_t row) { return scores[row]; });
  for (const size_t row : ranked) (answers.is_ood[row] == 1 ? flagged : others).push_back(row);

  Json json = {{"causes", Json::array()}};
  Indices shown;
  if (!images) {
    FARPOINT_ASSIGN_OR_RETURN(const auto causes, ByCause(predictor, file, flagged, pool));
    size_t rest = flagged.size();
    for (size_t c = 0; c < std::min(causes.size(), kShownCauses); ++c) {
      json["causes"].push_back({{"name", causes[c].first}, {"rows", causes[c].second.size()}});
      rest -= causes[c].second.size();
    }
    if (rest > 0) json["causes"].push_back({{"name", "other causes"}, {"rows", rest}});
    for (size_t turn = 0; turn < kShownRows; ++turn) {
      for (const auto& [name, rows] : causes) {
        if (turn < rows.size() && shown.size() < kShownRows) shown.push_back(rows[turn]);
      }
    }
  }
  for (size_t i = shown.size(); i < std::min(ranked.size(), kShownRows); ++i)
    shown.push_back(ranked[i]);
  Indices missed(std::min(others.size(), kShownMisses));
  for (size_t i = 0; i < missed.size(); ++i) missed[i] = others[i * others.size() / missed.size()];
  FARPOINT_ASSIGN_OR_RETURN(json["unfamiliar"], Examples(predictor, file, shown, pool));
  FARPOINT_ASSIGN_OR_RETURN(json["missed"], Examples(predictor, file, missed, pool));
  return json;
}

}  // namespace farpoint
