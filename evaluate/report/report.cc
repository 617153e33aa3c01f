// Gathers the numbers of the report. page/report.js draws them.
#include "evaluate/report/report.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "data/formats/image/image.h"
#include "data/table/text.h"
#include "evaluate/report/drift_check.h"
#include "evaluate/report/drift_section.h"
#include "evaluate/scores.h"
#include "model/drift/bins.h"

namespace farpoint {

extern const char* const kReportPage;  // The build makes it from page/.

namespace {

constexpr size_t kMaxPoints = 1000;
constexpr int kMaxTargets = 6;
constexpr int kMaxConfusionClasses = 40;
constexpr size_t kUnfamiliarRows = 10;
constexpr size_t kMaxShownBytes = 200;
constexpr int kMapSide = 96;

// Answered rows that the page shows under one name.
struct Group {
  std::string name;
  const Answered* file;
  std::vector<size_t> rows;
};

Group GroupOf(const Answered& file) {
  Group group{file.name, &file};
  for (size_t row = 0; row < file.predictions.rows; ++row) {
    if (file.predictions.error[row].empty()) group.rows.push_back(row);
  }
  return group;
}

// At most kMaxPoints of `all`, evenly spaced, with the first and the last.
template <typename T>
std::vector<T> Thin(const std::vector<T>& all) {
  if (all.size() <= kMaxPoints) return all;
  std::vector<T> some;
  for (size_t i = 0; i < kMaxPoints; ++i) {
    some.push_back(all[i * (all.size() - 1) / (kMaxPoints - 1)]);
  }
  return some;
}

// The finite values, in ascending order, of one column of a row-major matrix.
std::vector<double> Sorted(const std::vector<double>& matrix, const std::vector<size_t>& rows,
                           size_t width = 1, size_t column = 0) {
  std::vector<double> values;
  for (const size_t row : rows) {
    if (const double value = matrix[row * width + column]; std::isfinite(value)) {
      values.push_back(value);
    }
  }
  std::ranges::sort(values);
  return values;
}

double Quantile(const std::vector<double>& sorted, double level) {
  return sorted.empty() ? kMissing : sorted[std::lround(level * (sorted.size() - 1))];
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

// The rows that the scores rest on, and those whose class the model does not know.
Json Targeted(const Group& test) {
  const Predictions& answers = test.file->predictions;
  const Rows& targets = test.file->batch.targets;
  size_t all = 0, flagged = 0, unknown = 0;
  for (const size_t row : test.rows) {
    if (targets.width == 0) break;
    if (std::ranges::any_of(targets[row], [](double y) { return std::isnan(y); })) continue;
    ++all;
    flagged += answers.is_ood[row] == 1;
    unknown += !answers.predicted_class.empty() && targets[row][0] == kUnseen;
  }
  return {{"all", all}, {"flagged", flagged}, {"unknown_class", unknown}};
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
  Json json = {{"reliability", Json::array()}};
  for (const ConfidenceBin& bin : Reliability(answers, targets)) {
    json["reliability"].push_back({{"x", bin.confidence}, {"y", bin.accuracy}, {"rows", bin.rows}});
  }
  if (schema.classes_size() > kMaxConfusionClasses) return json;
  std::vector confusion(schema.classes_size(), std::vector<size_t>(schema.classes_size()));
  for (const size_t row : test.rows) {
    if (const double label = targets.values[row]; label >= 0) {
      ++confusion[static_cast<size_t>(label)][answers.predicted_class[row]];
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

Json Variances(const Group& group) {
  const Predictions& answers = group.file->predictions;
  if (answers.variance_parametric.empty()) return {{"name", group.name}};  // A guard.
  std::vector<double> layers;
  for (size_t k = 0; k < answers.detail_names.size(); ++k) {
    if (answers.detail_names[k].starts_with("variance_nonparametric_layer_")) {
      layers.push_back(
          Quantile(Sorted(answers.detail, group.rows, answers.detail_names.size(), k), 0.5));
    }
  }
  return {{"name", group.name}, {"shares", VarianceShares(group)}, {"layers", layers}};
}

Json Curve(const std::vector<double>& ordinary, const std::vector<double>& unfamiliar) {
  Json points = Json::array();
  for (const RocPoint& point : Thin(Separate(ordinary, unfamiliar).curve)) {
    points.push_back({{"x", point.false_positive_rate}, {"y", point.true_positive_rate}});
  }
  return points;
}

std::string PngOf(const v1::ImageShape& shape, std::span<const double> pixels) {
  return absl::Base64Escape(
      EncodePng({shape.height(), shape.width(), shape.channels(), {pixels.begin(), pixels.end()}}));
}

// One feature of a row, beside its range in the training rows. `text` is the cell of a category.
Json Reason(const v1::Model& model, int index, double value, std::string_view text) {
  const v1::Feature& feature = model.schema().features(index);
  Json reason = {{"name", feature.name()}, {"value", value}};
  if (std::isnan(value)) {
    reason["value"] = "missing";
  } else if (!feature.categories().empty()) {
    reason["value"] = std::string(Trim(text).substr(0, kMaxShownBytes));
    reason["new"] = value == kUnseen;
  } else if (feature.kind() == v1::FEATURE_KIND_TIMESTAMP) {
    reason["time"] = feature.time_of_day() ? "of day" : "dated";
  } else if (model.has_profile() && !model.profile().features(index).edges().empty()) {
    const auto& edges = model.profile().features(index).edges();
    reason["range"] = {JustAbove(edges[0]), *edges.rbegin()};
  }
  return reason;
}

absl::StatusOr<Json> MostUnfamiliar(const Predictor& predictor, const Group& group) {
  const v1::Schema& schema = predictor.schema();
  const Batch& batch = group.file->batch;
  std::vector<size_t> worst = group.rows;
  std::ranges::stable_sort(worst, std::greater(),
                           [&](size_t row) { return group.file->predictions.ood_score[row]; });
  worst.resize(std::min(worst.size(), kUnfamiliarRows));
  Rows rows{batch.inputs.width};
  for (const size_t row : worst) {
    rows.values.insert(rows.values.end(), batch.inputs[row].begin(), batch.inputs[row].end());
  }
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                            predictor.Predict(rows, {.explain = schema.has_image() ? 0 : 3}));
  Json list = Json::array();
  for (size_t i = 0; i < worst.size(); ++i) {
    Json entry = {{"score", answers.ood_score[i]},
                  {"p", answers.ood_p_value[i]},
                  {"flagged", answers.is_ood[i] == 1},
                  {"reasons", Json::array()}};
    if (!answers.mean.empty()) {
      entry["prediction"] = answers.mean[i * schema.targets_size()];
    } else if (!answers.predicted_class.empty()) {
      entry["prediction"] = schema.classes(answers.predicted_class[i]);
    }
    if (schema.has_image()) {
      entry["place"] = batch.kept.size() > 0 ? batch.kept[worst[i]] : "";
      entry["png"] = PngOf(schema.image(), rows[i]);
    } else {
      entry["place"] = batch.lines[worst[i]];
    }
    std::vector<std::string_view> texts;
    CategoryTexts(schema, batch, worst[i], texts);
    for (size_t k = 0; k < answers.blamed; ++k) {
      if (const int feature = answers.ood_features[i * answers.blamed + k]; feature >= 0) {
        entry["reasons"].push_back(
            Reason(predictor.model(), feature, rows[i][feature], texts[feature]));
      }
    }
    list.push_back(std::move(entry));
  }
  return list;
}

// The model on a grid that reaches well past the test rows; null unless it has one or two numeric
// inputs. The first input varies fastest.
absl::StatusOr<Json> Map(const Predictor& predictor, const Group& test) {
  const v1::Schema& schema = predictor.schema();
  const Batch& batch = test.file->batch;
  const size_t width = batch.inputs.width;
  if (schema.has_image() || width > 2 || (width == 1 && schema.targets().empty())) return Json();
  std::vector<std::pair<double, double>> ranges;
  for (size_t d = 0; d < width; ++d) {
    const std::vector<double> values = Sorted(batch.inputs.values, test.rows, width, d);
    const double low = Quantile(values, 0.002), high = Quantile(values, 0.998);
    const v1::Feature& feature = schema.features(static_cast<int>(d));
    const bool number =
        feature.categories().empty() && feature.kind() == v1::FEATURE_KIND_UNSPECIFIED;
    if (!number || !(low < high)) return Json();
    ranges.emplace_back(low - (high - low) / 3, high + (high - low) / 3);
  }
  const int side = width == 1 ? 4 * kMapSide : kMapSide;
  Rows grid{width};
  for (int cell = 0; cell < (width == 1 ? side : side * side); ++cell) {
    for (size_t d = 0; d < width; ++d) {
      const int step = d == 0 ? cell % side : cell / side;
      grid.values.push_back(std::lerp(ranges[d].first, ranges[d].second, (step + 0.5) / side));
    }
  }
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers, predictor.Predict(grid));
  const auto column = [&](const std::vector<double>& matrix, size_t index = 0) {
    std::vector<double> values;
    for (size_t i = index; i < matrix.size(); i += matrix.size() / answers.rows) {
      values.push_back(matrix[i]);
    }
    return values;
  };
  Json map = {{"side", side},
              {"ranges", ranges},
              {"variance", column(answers.variance_nonparametric)},
              {"flagged", answers.is_ood},
              {"points", Json::array()}};
  if (schema.task() == v1::TASK_REGRESSION) {
    map["mean"] = column(answers.mean);
    map["lower"] = column(answers.lower);
    map["upper"] = column(answers.upper);
  } else if (schema.classes_size() == 2) {
    map["mean"] = column(answers.probabilities, 1);
  } else {
    map["mean"] = answers.predicted_class;
  }
  for (const size_t row : Thin(test.rows)) {
    const double target = batch.targets.width > 0 ? batch.targets[row][0] : kMissing;
    map["points"].push_back(
        {{"x", batch.inputs[row][0]}, {"y", width == 1 ? target : batch.inputs[row][1]}});
  }
  return map;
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
               {"targeted", Targeted(groups[0])},
               {"model", SummaryJson(predictor.summary())},
               {"scores", EvaluationJson(schema, test, run.unfamiliar)},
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
                            DriftSection(predictor.model(), test, options.by, options.date_order));
  FARPOINT_ASSIGN_OR_RETURN(data["map"], Map(predictor, groups[0]));

  std::vector<std::vector<double>> entropies;
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (const Group& group : groups) {
    entropies.push_back(Sorted(group.file->predictions.distributional_entropy, group.rows));
    low = std::min(low, Quantile(entropies.back(), 0.001));
    high = std::max({high, Quantile(entropies.back(), 0.999), low + 0.01});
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
    FARPOINT_ASSIGN_OR_RETURN(file["unfamiliar"], MostUnfamiliar(predictor, groups[i]));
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
