#include "evaluate/evaluation.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "data/read/dataset_reader.h"
#include "evaluate/decision_scores.h"
#include "evaluate/mean.h"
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

double MeanOf(const std::vector<double>& values, const Indices& rows, const Rows& labels = {}) {
  Mean mean;
  for (const size_t row : rows) mean.Add(values[row], labels.weight(row));
  return mean.value();
}

// The share of `rows` that are flagged or have an error; NaN for a model without a flag.
double FlaggedRate(const Predictions& answers, const Indices& rows) {
  return MeanOf(answers.is_ood, rows);
}

Json ToJson(const ClassResult& result) {
  return {{"precision", result.precision},
          {"recall", result.recall},
          {"average_precision", result.average_precision}};
}

// Of two classes, the positive one's. Of more, the mean over those that have rows.
ClassResult Overall(const std::vector<ClassResult>& results, int positive) {
  if (results.size() == 2) return results[positive];
  const auto present = static_cast<double>(std::ranges::count_if(results, &ClassResult::rows));
  const auto mean = [&](double ClassResult::*score) {
    double sum = 0;
    for (const ClassResult& result : results) sum += result.rows > 0 ? result.*score : 0;
    return sum / present;
  };
  return {0, mean(&ClassResult::precision), mean(&ClassResult::recall),
          mean(&ClassResult::average_precision)};
}

void AddDecisionScores(const Answered& file, const Indices& rows, Json& json) {
  const Predictions& answers = file.predictions;
  const Rows& labels = file.batch.targets;
  const Indices labelled = WithTargets(rows, labels);
  json.update(ToJson(Overall(ClassResults(answers, labels, labelled), answers.positive_class)));
  if (answers.class_costs.empty()) return;
  json["cost"] = MeanCost(answers, labels, labelled, answers.class_costs);
  json["expected_cost"] = MeanOf(answers.expected_cost, rows, labels);
  if (answers.review.empty()) return;
  json["review_rate"] = MeanOf(answers.review, rows, labels);
  json["cost_with_review"] = MeanCost(answers, labels, labelled, answers.class_costs, true);
}

// `rows` were answered.
Json ScoresJson(const v1::Schema& schema, const Answered& file, const Indices& rows,
                int target = -1) {
  const Scores scores = Score(schema, file.predictions, file.batch.targets, rows, target);
  Json json = {{"rows", scores.rows}};
  if (!schema.targets().empty()) json["labelled_rows"] = scores.labelled_rows;
  for (const auto& [name, value] : NamedScores(schema, scores)) json[name] = value;
  if (schema.task() == v1::TASK_REGRESSION) {
    json["interval_score"] = scores.interval_score;
    json["expected_rmse"] = scores.expected_rmse;
  } else if (schema.task() == v1::TASK_CLASSIFICATION) {
    json["expected_accuracy"] = scores.expected_accuracy;
    AddDecisionScores(file, rows, json);
  }
  return json;
}

Json SeparationJson(const std::vector<double>& ordinary, const std::vector<double>& unfamiliar) {
  const Separation separation = Separate(ordinary, WithErrorsOnTop(unfamiliar));
  return {{"auroc", separation.auroc}, {"fpr_at_95_tpr", separation.fpr_at_95_tpr}};
}

}  // namespace

std::string Answered::Place(size_t row) const {
  const auto next = batch.sources.upper_bound(row);
  return next == batch.sources.begin() ? absl::StrCat("line ", batch.lines[row])
                                       : std::prev(next)->second.Place(batch.lines[row]);
}

absl::Status Answered::CheckAnswered() const {
  if (BadRows(predictions) < predictions.rows) return absl::OkStatus();
  return Invalid(name, ": no row could be answered; see ", predictions.error[0]);
}

absl::StatusOr<Answered> AnswerFile(const Predictor& predictor, const Paths& paths,
                                    const ReadOptions& read, const PredictOptions& options,
                                    ThreadPool* pool, std::vector<std::string>& notes) {
  FARPOINT_ASSIGN_OR_RETURN(const auto reader, RowReader::Open(paths, predictor.schema(), read));
  Answered file{reader->name()};
  FARPOINT_ASSIGN_OR_RETURN(file.batch, ReadAll(*reader));
  for (const std::string& note : reader->Notes()) notes.push_back(file.name + ": " + note);
  FARPOINT_ASSIGN_OR_RETURN(file.predictions, predictor.Predict(file.batch.inputs, options, pool));
  const std::vector<std::string>& errors = file.predictions.error;
  if (const auto first = std::ranges::find(errors, false, &std::string::empty);
      first != errors.end()) {
    notes.push_back(absl::StrCat(file.name, ": ", "left out ",
                                 Count(BadRows(file.predictions), "bad row"), "; see ", *first));
  }
  NoteTargets(file, notes);
  return file;
}

Json EvaluationJson(const TestRun& run, const Indices& rows) {
  const v1::Schema& schema = run.predictor->schema();
  const Answered& test = run.test;
  const Predictions& answers = test.predictions;
  const Indices answered = RowsIn(RowSet::kAll, answers, rows);
  Json json = ScoresJson(schema, test, answered);
  json["flagged_rate"] = FlaggedRate(answers, rows);
  json["bad_rows"] = rows.size() - answered.size();
  json["flagged"] = ScoresJson(schema, test, RowsIn(RowSet::kFlagged, answers, rows));
  json["unflagged"] = ScoresJson(schema, test, RowsIn(RowSet::kUnflagged, answers, rows));
  for (int t = 0; schema.targets_size() > 1 && t < schema.targets_size(); ++t) {
    json["targets"][schema.targets(t)] = ScoresJson(schema, test, answered, t);
  }
  if (!schema.classes().empty()) {
    if (schema.classes_size() == 2) json["positive_class"] = schema.classes(answers.positive_class);
    const std::vector<ClassResult> results =
        ClassResults(answers, test.batch.targets, WithTargets(answered, test.batch.targets));
    for (int c = 0; c < schema.classes_size(); ++c) {
      (json["classes"][schema.classes(c)] = {{"rows", results[c].rows}}).update(ToJson(results[c]));
    }
  }
  json["ood"] = Json::array();
  for (const Answered& file : run.unfamiliar) {
    const Predictions& odd = file.predictions;
    json["ood"].push_back({{"file", file.name},
                           {"rows", odd.rows - BadRows(odd)},
                           {"bad_rows", BadRows(odd)},
                           {"flagged_rate", FlaggedRate(odd, AllRows(odd.rows))},
                           {"ood_score", SeparationJson(answers.ood_score, odd.ood_score)},
                           {"distributional_entropy", SeparationJson(answers.distributional_entropy,
                                                                     odd.distributional_entropy)}});
  }
  return json;
}

std::vector<double> WithErrorsOnTop(std::vector<double> scores) {
  std::ranges::replace_if(
      scores, [](double score) { return std::isnan(score); }, HUGE_VAL);
  return scores;
}

std::string ToText(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace farpoint
