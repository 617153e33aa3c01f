#include "model/outputs/decisions.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/option_name.h"
#include "data/table/feature_parser.h"
#include "data/table/text.h"
#include "farpoint/rows.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

// A class goes by any spelling that a table's label may have.
absl::StatusOr<size_t> FindClass(const v1::Schema& schema, const std::string& label) {
  const auto& classes = schema.classes();
  if (const auto found = std::ranges::find(classes, label); found != classes.end()) {
    return found - classes.begin();
  }
  const absl::StatusOr<double> index = TargetParsers(schema)[0].FromText(label);
  if (index.ok() && *index >= 0) return static_cast<size_t>(*index);
  return Invalid(OptionName("costs"), " names ", Quote(label), ", but the classes are ",
                 QuoteList({classes.begin(), classes.end()}));
}

// One for each class: those of `options`, or else the schema's.
absl::StatusOr<std::vector<double>> CostsByClass(const v1::Schema& schema,
                                                 const PredictOptions& options) {
  if (schema.classes().empty() && (!options.costs.empty() || options.review_cost)) {
    return Invalid(OptionName(options.costs.empty() ? "review_cost" : "costs"),
                   " needs a model that predicts classes");
  }
  if (!IsCost(options.review_cost.value_or(0))) {
    return Invalid(OptionName("review_cost"), " must be from 0 to ", kMostCost);
  }
  std::map<std::string, double> named = options.costs;
  if (named.empty()) {
    for (const v1::ClassCost& stored : schema.costs()) named[stored.label()] = stored.cost();
  }
  std::vector<double> costs(schema.classes_size(), kMissing);
  for (const auto& [label, cost] : named) {
    FARPOINT_ASSIGN_OR_RETURN(const size_t index, FindClass(schema, label));
    if (!IsCost(cost))
      return Invalid("the cost of ", Quote(label), " must be from 0 to ", kMostCost);
    if (!std::isnan(costs[index]))
      return Invalid(OptionName("costs"), " names ", Quote(label), " twice");
    costs[index] = cost;
  }
  std::ranges::replace_if(
      costs, [](double cost) { return std::isnan(cost); }, 1);
  return costs;
}

}  // namespace

absl::StatusOr<std::map<std::string, double>> ParseCosts(const std::string& text) {
  std::map<std::string, double> costs;
  std::string entry;  // It grows until it ends in a cost.
  for (const absl::string_view piece : absl::StrSplit(text, ',')) {
    absl::StrAppend(&entry, entry.empty() ? "" : ",", piece);
    const size_t equals = piece.rfind('=');
    double cost = 0;
    if (equals == absl::string_view::npos || !absl::SimpleAtod(piece.substr(equals + 1), &cost))
      continue;
    entry.resize(entry.size() - (piece.size() - equals));
    if (!costs.emplace(Trim(entry), cost).second) {
      return Invalid(OptionName("costs"), " names ", Quote(entry), " twice");
    }
    entry.clear();
  }
  if (entry.empty() && !costs.empty()) return costs;
  return Invalid(OptionName("costs"),
                 " takes classes with their costs, as in bad=15,fraud=2.5, not ", Quote(text));
}

absl::Status StoreCosts(const PredictOptions& options, v1::Schema& schema) {
  FARPOINT_RETURN_IF_ERROR(CostsByClass(schema, options).status());
  if (options.review_cost) schema.set_review_cost(*options.review_cost);
  if (options.costs.empty()) return absl::OkStatus();
  schema.clear_costs();
  for (const auto& [label, cost] : options.costs) {
    v1::ClassCost& stored = *schema.add_costs();
    stored.set_label(schema.classes(static_cast<int>(*FindClass(schema, label))));
    stored.set_cost(cost);
  }
  return absl::OkStatus();
}

std::vector<size_t> ClassCounts(const v1::Model& model) {
  std::vector<size_t> counts(model.schema().classes_size());
  for (const double label : model.kept_rows().targets().values()) {
    if (label >= 0 && label < static_cast<double>(counts.size()))
      ++counts[static_cast<size_t>(label)];
  }
  for (int c = 0; c < model.calibration().classes_size(); ++c) {
    counts[c] += model.calibration().classes(c).probabilities_size();
  }
  return counts;
}

absl::Status PrepareDecisions(const v1::Schema& schema, const std::vector<size_t>& class_counts,
                              Predictions& answers) {
  PredictOptions& options = answers.options;
  FARPOINT_ASSIGN_OR_RETURN(std::vector<double> costs, CostsByClass(schema, options));
  const auto rank = [&](int c) { return std::tuple(-costs[c], class_counts[c]); };
  for (int c = 0; c < schema.classes_size(); ++c) {
    if (c == 0 || rank(c) <= rank(answers.positive_class)) answers.positive_class = c;
  }
  if (!options.review_cost && schema.has_review_cost()) options.review_cost = schema.review_cost();
  if (!options.costs.empty() || !schema.costs().empty() || options.review_cost) {
    answers.class_costs = std::move(costs);
  }
  return absl::OkStatus();
}

void WriteDecision(size_t row, Predictions& answers) {
  const size_t classes = answers.class_costs.size();
  if (classes == 0) return;
  const auto risk = [&](size_t c) {
    return answers.class_costs[c] * answers.probabilities[row * classes + c];
  };
  size_t best = answers.predicted_class[row];
  for (size_t c = 0; c < classes; ++c) {
    if (risk(c) > risk(best)) best = c;
  }
  double expected = 0;
  for (size_t c = 0; c < classes; ++c) expected += c == best ? 0 : risk(c);
  answers.decision[row] = static_cast<int>(best);
  answers.expected_cost[row] = expected;
  if (const std::optional<double> look = answers.options.review_cost) {
    answers.review[row] = *look < expected || answers.is_ood[row] == 1;
  }
}

}  // namespace farpoint
