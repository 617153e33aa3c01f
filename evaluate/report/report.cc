// Gathers the numbers of the report. page/report.js draws them.
#include "evaluate/report/report.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_replace.h"
#include "evaluate/decision_scores.h"
#include "evaluate/report/drift_section.h"
#include "evaluate/report/flagged_section.h"
#include "evaluate/report/map_section.h"
#include "evaluate/report/samples.h"
#include "evaluate/scores.h"
#include "evaluate/summary_json.h"

namespace farpoint {

extern const char* const kReportPage;  // The build makes it from page/.

namespace {

constexpr int kMaxTargets = 6;
constexpr int kMaxConfusionClasses = 40;

// Answered rows that the page shows under one name.
struct Group {
  std::string name;
  const Answered* file;
  std::vector<size_t> rows;
};

Group GroupOf(const Answered& file) {
  return {file.name, &file, RowsIn(RowSet::kAll, file.predictions, AllRows(file.predictions.rows))};
}

// The share of `values` in each of `bins` equal ranges; the outer two also take what lies beyond.
std::vector<double> Histogram(const std::vector<double>& values, double low, double high,
                              int bins) {
  std::vector<double> shares(bins);
  for (const double value : values) {
    const double place = std::ceil((value - low) / (high - low) * bins);
    shares[static_cast<size_t>(std::clamp<double>(place, 1, bins)) - 1] += 1.0 / values.size();
  }
  return shares;
}

size_t UnknownClasses(const Group& test) {
  const Rows& labels = test.file->batch.targets;
  if (labels.width == 0 || test.file->predictions.predicted_class.empty()) return 0;
  return std::ranges::count(test.rows, kUnseen, [&](size_t row) { return labels.values[row]; });
}

// Cost and recall against the threshold on the positive class; null if no row has that class.
Json Thresholds(const v1::Schema& schema, const Group& test) {
  const Predictions& answers = test.file->predictions;
  const Rows& labels = test.file->batch.targets;
  const std::vector<ThresholdPoint> curve =
      ThresholdCurve(answers, labels, WithTargets(test.rows, labels));
  if (curve.empty() || std::isnan(curve[0].recall)) return {};
  const int positive = answers.positive_class;
  Json json = {{"class", schema.classes(positive)}};
  for (const ThresholdPoint& point : Thin(curve)) {
    json["points"].push_back({{"x", point.threshold},
                              {"cost", point.cost},
                              {"precision", point.precision},
                              {"recall", point.recall}});
  }
  if (schema.classes_size() > 2) return json;
  const std::vector<double>& costs = answers.class_costs;
  json["chosen"] = costs.empty() ? 0.5 : costs[1 - positive] / (costs[0] + costs[1]);
  return json;
}

Json Fits(const v1::Schema& schema, const Group& test) {
  const Predictions& answers = test.file->predictions;
  const Rows& targets = test.file->batch.targets;
  Json fits = Json::array();
  for (int t = 0; t < std::min<int>(targets.width, kMaxTargets); ++t) {
    std::vector<size_t> rows = test.rows;
    std::erase_if(rows, [&](size_t row) { return std::isnan(targets[row][t]); });
    Json points = Json::array();
    for (const size_t row : Thin(rows)) {
      const size_t i = row * targets.width + t;
      points.push_back({{"x", targets.values[i]},
                        {"y", answers.mean[i]},
                        {"lower", answers.lower[i]},
                        {"upper", answers.upper[i]},
                        {"flagged", answers.is_ood[row] == 1}});
    }
    if (!rows.empty()) fits.push_back({{"target", schema.targets(t)}, {"points", points}});
  }
  return fits;
}

Json Classes(const v1::Schema& schema, const Group& test) {
  const Predictions& answers = test.file->predictions;
  const Rows& targets = test.file->batch.targets;
  Json json = {{"reliability", Json::array()}, {"thresholds", Thresholds(schema, test)}};
  const std::vector<int>& decided =
      answers.decision.empty() ? answers.predicted_class : answers.decision;
  for (const ConfidenceBin& bin : Reliability(answers, targets)) {
    json["reliability"].push_back({{"x", bin.confidence}, {"y", bin.accuracy}, {"rows", bin.rows}});
  }
  if (schema.classes_size() > kMaxConfusionClasses) return json;
  std::vector confusion(schema.classes_size(), std::vector<size_t>(schema.classes_size()));
  for (const size_t row : test.rows) {
    if (const double label = targets.values[row]; label >= 0) {
      ++confusion[static_cast<size_t>(label)][decided[row]];
    }
  }
  json["confusion"] = confusion;
  return json;
}

// The mean share of each part of the variance: parametric, non-parametric, propagated and noise.
std::vector<double> VarianceShares(const Group& group) {
  const Predictions& answers = group.file->predictions;
  std::vector parts = {&answers.variance_parametric, &answers.variance_nonparametric,
                       &answers.variance_propagated};
  if (!answers.variance_noise.empty()) parts.push_back(&answers.variance_noise);
  const size_t width = answers.variance_parametric.size() / answers.rows;
  std::vector<double> shares(parts.size());
  for (const size_t row : group.rows) {
    for (size_t i = row * width; i < (row + 1) * width; ++i) {
      double total = 0;
      for (const auto* part : parts) total += (*part)[i];
      for (size_t p = 0; p < parts.size(); ++p) {
        shares[p] += (*parts[p])[i] / total / (group.rows.size() * width);
      }
    }
  }
  return shares;
}

// Of the first target, or of the logits.
double MedianVariance(const Group& group) {
  const Predictions& answers = group.file->predictions;
  std::vector<double> total = answers.variance;
  for (size_t i = total.size(); i < answers.variance_parametric.size(); ++i) {
    total.push_back(answers.variance_parametric[i] + answers.variance_nonparametric[i] +
                    answers.variance_propagated[i]);
  }
  return SortedQuantile(Sorted(total, group.rows, total.size() / answers.rows), 0.5);
}

Json Variances(const Group& group) {
  const Predictions& answers = group.file->predictions;
  if (answers.variance_parametric.empty() || group.rows.empty()) return {{"name", group.name}};
  std::vector<double> layers;
  for (size_t k = 0; k < answers.detail_names.size(); ++k) {
    if (answers.detail_names[k].starts_with("variance_nonparametric_layer_")) {
      layers.push_back(
          SortedQuantile(Sorted(answers.detail, group.rows, answers.detail_names.size(), k), 0.5));
    }
  }
  return {{"name", group.name},
          {"shares", VarianceShares(group)},
          {"size", MedianVariance(group)},
          {"layers", layers}};
}

Json Curve(const std::vector<double>& ordinary, const std::vector<double>& unfamiliar) {
  Json points = Json::array();
  for (const RocPoint& point : Thin(Separate(ordinary, WithErrorsOnTop(unfamiliar)).curve)) {
    points.push_back({{"x", point.false_positive_rate}, {"y", point.true_positive_rate}});
  }
  return points;
}

Json TrainingCurve(const v1::Training& training) {
  Json curve = Json::array();
  for (const v1::CurvePoint& point :
       Thin(std::vector<v1::CurvePoint>(training.curve().begin(), training.curve().end()))) {
    curve.push_back(
        {{"step", point.step()},
         {"elbo", point.elbo()},
         {"held_out",
          point.has_held_out_log_likelihood() ? point.held_out_log_likelihood() : kMissing}});
  }
  return {{"curve", curve}, {"kept", training.kept().step()}};
}

}  // namespace

absl::StatusOr<std::string> RenderReport(const ReportOptions& options, const TestRun& run,
                                         const Json& against) {
  const Predictor& predictor = *run.predictor;
  const Answered& test = run.test;
  const v1::Schema& schema = predictor.schema();
  std::vector<Group> groups = {GroupOf(test)};
  for (const Answered& file : run.unfamiliar) groups.push_back(GroupOf(file));
  Json data = {{"title", options.title},
               {"warning", options.warning},
               {"asked_by", !options.by.empty()},
               {"unknown_classes", UnknownClasses(groups[0])},
               {"has_memory", predictor.model().has_memory() || predictor.model().has_exact_gps()},
               {"model", SummaryJson(predictor.summary())},
               {"scores", EvaluationJson(run, AllRows(test.predictions.rows))},
               {"against", against},
               {"training", TrainingCurve(predictor.model().training())}};
  if (test.batch.targets.width > 0) {
    if (schema.task() == v1::TASK_REGRESSION) {
      data["fits"] = Fits(schema, groups[0]);
    } else {
      data["classes"] = Classes(schema, groups[0]);
    }
  }
  FARPOINT_ASSIGN_OR_RETURN(data["drift"],
                            DriftSection(predictor, test, options.by, options.date_order));
  FARPOINT_ASSIGN_OR_RETURN(data["map"], MapSection(predictor, test.batch, groups[0].rows));
  ThreadPool pool(options.threads);

  std::vector<std::vector<double>> entropies;
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (const Group& group : groups) {
    entropies.push_back(Sorted(group.file->predictions.distributional_entropy, group.rows));
    low = std::min(low, SortedQuantile(entropies.back(), 0.001));
    high = std::max({high, SortedQuantile(entropies.back(), 0.999), low + 0.01});
  }
  data["entropy_range"] = {low, high};
  for (size_t i = 0; i < groups.size(); ++i) {
    const Predictions& answers = groups[i].file->predictions;
    Json file = Variances(groups[i]);
    file["entropy"] = Histogram(entropies[i], low, high, 40);
    file["p_values"] = Histogram(Sorted(answers.ood_p_value, groups[i].rows), 0, 1, 20);
    if (i > 0) {
      file["score_roc"] = Curve(test.predictions.ood_score, answers.ood_score);
      file["entropy_roc"] =
          Curve(test.predictions.distributional_entropy, answers.distributional_entropy);
    }
    FARPOINT_ASSIGN_OR_RETURN(const Json causes, FlaggedSection(predictor, *groups[i].file, pool));
    file.update(causes);
    data["files"].push_back(std::move(file));
  }
  Group flagged = groups[0];
  flagged.name = "flagged test rows";
  std::erase_if(flagged.rows, [&](size_t row) { return test.predictions.is_ood[row] != 1; });
  if (!flagged.rows.empty()) data["flagged"] = Variances(flagged);

  // Without "<", no name from the user's data can end the script element that holds the JSON.
  const std::string json = absl::StrReplaceAll(ToText(data, -1), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(kReportPage, {{"REPORT_DATA", json}});
}

}  // namespace farpoint
