// From a classifier's probabilities to what to do, by what each mistake costs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

// Reads "bad=15,fraud=100". A class's name may hold commas and equals signs, as "<=50K" does.
absl::StatusOr<std::map<std::string, double>> ParseCosts(const std::string& text);

// Makes those of the two that `options` has the model's defaults.
absl::Status StoreCosts(const PredictOptions& options, v1::Schema& schema);

// How many of each class the model has seen, or some of them; all 0 if it cannot tell.
std::vector<size_t> ClassCounts(const v1::Model& model);

// Sets `class_costs`, `positive_class` and the cost of review, from the options or else the schema.
absl::Status PrepareDecisions(const v1::Schema& schema, const std::vector<size_t>& class_counts,
                              Predictions& answers);

// Deciding on class d costs Σ cost_c p_c over the other classes c, so the best d has the highest
// cost_d p_d. The row's probabilities and its flag must be written already.
void WriteDecision(size_t row, Predictions& answers);

}  // namespace farpoint
