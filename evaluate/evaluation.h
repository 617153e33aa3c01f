// A model's scores as JSON: what `evaluate` and `report` show.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "data/read/row_reader.h"
#include "data/table/subset.h"
#include "farpoint/predictor.h"

namespace farpoint {

using Json = nlohmann::ordered_json;

// A file's rows with the model's answers.
struct Answered {
  std::string name;
  Batch batch;
  Predictions predictions;

  // Where a row is, as in "line 41", or of several files "june.csv, line 41".
  std::string Place(size_t row) const;
  // Fails, with the first row's error, if no row was answered.
  absl::Status CheckAnswered() const;
};

// A model's answers to test rows, and to each file of unfamiliar rows.
struct TestRun {
  std::shared_ptr<const Predictor> predictor;
  Answered test;
  std::vector<Answered> unfamiliar;
};

// `notes` tells of the rows that could not be answered, and of labels that cannot be scored.
absl::StatusOr<Answered> AnswerFile(const Predictor& predictor, const Paths& paths,
                                    const ReadOptions& read, const PredictOptions& options,
                                    ThreadPool* pool, std::vector<std::string>& notes);

// The scores on some rows of `test`, and how well each file of unfamiliar rows is told from it.
Json EvaluationJson(const TestRun& run, const Indices& rows);

// A score of unfamiliarity, with infinity for a row that has an error, since that is always
// flagged.
std::vector<double> WithErrorsOnTop(std::vector<double> scores);

// Valid JSON, even if a file's name is not UTF-8. An `indent` of -1 gives one line.
std::string ToText(const Json& json, int indent);

}  // namespace farpoint
