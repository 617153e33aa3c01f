// A model and its scores as JSON: what `inspect`, `evaluate` and `report` show.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "data/read/row_reader.h"
#include "farpoint/predictor.h"

namespace farpoint {

using Json = nlohmann::ordered_json;

// A file's rows with the model's answers.
struct Answered {
  std::string name;
  Batch batch;
  Predictions predictions;
};

// A model's answers to test rows, and to each file of unfamiliar rows.
struct TestRun {
  std::shared_ptr<const Predictor> predictor;
  Answered test;
  std::vector<Answered> unfamiliar;
};

// Fails if no row could be answered. If only some could not, `notes` says so.
absl::StatusOr<Answered> AnswerFile(const Predictor& predictor, const Paths& paths,
                                    const ReadOptions& read, const PredictOptions& options,
                                    ThreadPool* pool, std::vector<std::string>& notes);

// The scores on `test`, and how well each file of unfamiliar rows is told from it.
Json EvaluationJson(const v1::Schema& schema, const Answered& test,
                    const std::vector<Answered>& unfamiliar);

Json SummaryJson(const v1::ModelSummary& summary);

// Valid JSON, even if a file's name is not UTF-8. An `indent` of -1 gives one line.
std::string ToText(const Json& json, int indent);

}  // namespace farpoint
