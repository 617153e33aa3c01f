#include "evaluate/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "data/table/timestamp.h"
#include "evaluate/breaking_changes.h"
#include "evaluate/scores.h"
#include "model/gp/normal.h"

namespace farpoint {
namespace {

// The jackknife leaves out one block at a time. Blocks are stretches of the file, so that rows
// which resemble their neighbours, as in a series, do not count as independent evidence.
constexpr int kBlocks = 20;
constexpr double kStudentQuantile = 2.093;  // At 97.5%, with kBlocks - 1 degrees of freedom.

// The loss that is put down to the luck of training.
constexpr double kNatsMargin = 0.03, kErrorMargin = 0.02, kShareMargin = 0.01;

struct Difference {
  double older, newer, error;

  double value() const { return newer - older; }
  Json ToJson() const {
    return {{"older", older},
            {"newer", newer},
            {"difference", value()},
            {"lower", value() - error},
            {"upper", value() + error}};
  }
};

// Whether the whole interval lies beyond the score's margin. The relative error is not judged,
// since a few targets near 0 decide it, and nor is coverage above its level.
bool IsLoss(std::string_view score, const Difference& d) {
  const double rise = d.value() - d.error, fall = -d.value() - d.error;
  if (score == "mrae") return false;
  if (score == "log_likelihood") return fall > kNatsMargin;
  if (score == "rmse") return rise > kErrorMargin * d.older;
  if (score == "coverage") {
    return fall > kShareMargin + std::max(0.0, d.older - PredictOptions().interval_level);
  }
  return (score.ends_with("_rate") || score == "calibration_error" ? rise : fall) > kShareMargin;
}

// The rows that both models answered, less one block; -1 for none.
Indices SharedRows(const Answered& a, const Answered& b, int block) {
  Indices rows = AllRows(a.predictions.rows);
  std::erase_if(rows, [&](size_t row) {
    return !a.predictions.error[row].empty() || !b.predictions.error[row].empty() ||
           static_cast<int>(row * kBlocks / a.predictions.rows) == block;
  });
  return rows;
}

double RowDensity(const TestRun& run, size_t row) {
  return LogDensity(run.predictor->schema(), run.test.predictions, run.test.batch.targets, row);
}

// The scores of `run` on the rows that it shares with `other`.
std::vector<std::pair<std::string, double>> SharedScores(const TestRun& run, const TestRun& other,
                                                         int block) {
  const v1::Schema& schema = run.predictor->schema();
  const Predictions& answers = run.test.predictions;
  Indices rows = SharedRows(run.test, other.test, block);
  Scores scores = Score(schema, answers, run.test.batch.targets, rows);
  const auto ood_scores = [](const Answered& file, const Indices& some) {
    std::vector<double> values;
    for (const size_t row : some) values.push_back(file.predictions.ood_score[row]);
    return values;
  };
  const std::vector<double> ordinary = ood_scores(run.test, rows);
  if (schema.classes_size() > 0) {  // A class that one model lacks has no likelihood there.
    std::erase_if(rows, [&](size_t row) { return std::isnan(RowDensity(other, row)); });
    scores.log_likelihood = Score(schema, answers, run.test.batch.targets, rows).log_likelihood;
  }
  auto named = NamedScores(schema, scores);
  for (size_t i = 0; i < run.unfamiliar.size(); ++i) {
    const Answered& file = run.unfamiliar[i];
    const Indices odd = SharedRows(file, other.unfamiliar[i], block);
    named.emplace_back("auroc of " + file.name, Separate(ordinary, ood_scores(file, odd)).auroc);
  }
  return named;
}

Json ScoreDifferences(const TestRun& older, const TestRun& newer) {
  struct Trials {
    std::vector<double> older, newer;  // On all rows, and then without each block.
  };
  std::map<std::string, Trials> trials;
  for (int block = -1; block < kBlocks; ++block) {
    for (const auto& [name, x] : SharedScores(older, newer, block)) trials[name].older.push_back(x);
    for (const auto& [name, x] : SharedScores(newer, older, block)) trials[name].newer.push_back(x);
  }
  Json json = Json::object();
  for (const auto& [name, value] : SharedScores(newer, older, -1)) {
    const Trials& of = trials[name];
    if (of.older.size() != of.newer.size() || std::isnan(value - of.older[0])) continue;
    double sum = 0, squares = 0;
    for (int k = 1; k <= kBlocks; ++k) {
      const double shift = (of.newer[k] - of.older[k]) - (value - of.older[0]);
      sum += shift;
      squares += shift * shift;
    }
    const double variance = std::abs(squares - sum * sum / kBlocks) * (kBlocks - 1) / kBlocks;
    const Difference difference{of.older[0], value, kStudentQuantile * std::sqrt(variance)};
    json[name] = difference.ToJson();
    json[name]["worse"] = IsLoss(name, difference);
  }
  return json;
}

// A category, a gap, or a quarter of the rows by a number.
std::map<std::string, Indices> Segments(const v1::Feature& feature, const Rows& inputs, int column,
                                        const Indices& rows) {
  std::vector<double> sorted;
  for (const size_t row : rows) {
    if (!std::isnan(inputs[row][column])) sorted.push_back(inputs[row][column]);
  }
  std::ranges::sort(sorted);
  const auto show = feature.kind() == v1::FEATURE_KIND_TIMESTAMP ? FormatDate : FormatNumber;
  std::vector<double> ends;
  std::vector<std::string> ranges;
  for (size_t quarter = 1, first = 0; quarter <= 4 && first < sorted.size(); ++quarter) {
    const double end = sorted[std::max(first, (sorted.size() - 1) * quarter / 4)];
    ends.push_back(end);
    ranges.push_back(sorted[first] == end ? show(end) : show(sorted[first]) + " to " + show(end));
    first = std::ranges::upper_bound(sorted, end) - sorted.begin();
  }
  std::map<std::string, Indices> segments;
  for (const size_t row : rows) {
    const double x = inputs[row][column];
    segments[std::isnan(x) ? "missing"
             : feature.categories().empty()
                 ? ranges[std::ranges::lower_bound(ends, x) - ends.begin()]
             : x == kUnseen ? "unseen"
                            : feature.categories(static_cast<int>(x))]
        .push_back(row);
  }
  return segments;
}

// Segments of the older model's inputs, by log-likelihood or, for guards, by the flagged rate. The
// intervals hold for all segments at once (Bonferroni).
Json WorseSegments(const TestRun& older, const TestRun& newer) {
  constexpr size_t kLeastRows = 30, kMostShown = 10;
  const v1::Schema& schema = older.predictor->schema();
  const bool guards = schema.targets().empty();
  const std::string score = guards ? "flagged_rate" : "log_likelihood";
  std::vector<std::pair<double, double>> values(older.test.predictions.rows);
  Indices rows = SharedRows(older.test, newer.test, -1);
  for (const size_t row : rows) {
    const auto value = [&](const TestRun& run) {
      return guards ? run.test.predictions.is_ood[row] : RowDensity(run, row);
    };
    values[row] = {value(older), value(newer)};
  }
  std::erase_if(rows, [&](size_t i) { return std::isnan(values[i].first - values[i].second); });

  std::vector<std::pair<Difference, Json>> found;
  for (int j = 0; j < schema.features_size(); ++j) {
    for (const auto& [where, some] :
         Segments(schema.features(j), older.test.batch.inputs, j, rows)) {
      if (some.size() < kLeastRows) continue;
      const auto n = static_cast<double>(some.size());
      Difference d{};
      for (const size_t row : some) {
        d.older += values[row].first / n;
        d.newer += values[row].second / n;
        d.error += std::pow(values[row].second - values[row].first, 2) / n;
      }
      d.error = std::sqrt(std::abs(d.error - d.value() * d.value()) / (n - 1));
      found.emplace_back(d, Json{{"column", schema.features(j).name()},
                                 {"values", where},
                                 {"rows", some.size()},
                                 {"score", score}});
    }
  }
  for (auto& [d, about] : found) d.error *= -NormalQuantile(0.025 / found.size());
  std::erase_if(found, [&](const auto& segment) { return !IsLoss(score, segment.first); });
  std::ranges::stable_sort(found, {}, [](const auto& segment) {
    return segment.first.error - std::abs(segment.first.value());
  });
  found.resize(std::min(found.size(), kMostShown));
  Json json = Json::array();
  for (auto& [d, about] : found) {
    about.update(d.ToJson());
    json.push_back(std::move(about));
  }
  return json;
}

}  // namespace

absl::StatusOr<Json> ComparisonJson(const TestRun& older, const TestRun& newer) {
  const v1::Schema &was = older.predictor->schema(), &is = newer.predictor->schema();
  if (was.task() != is.task() || !std::ranges::equal(was.targets(), is.targets())) {
    return Invalid("the two models cannot be compared, since their targets or tasks differ");
  }
  const auto size = [](const Answered& file) { return file.predictions.rows; };
  if (size(older.test) != size(newer.test) ||
      !std::ranges::equal(older.unfamiliar, newer.unfamiliar, {}, size, size)) {
    return Invalid("the rows changed while they were read for the two models");
  }
  const size_t rows = SharedRows(older.test, newer.test, -1).size();
  if (rows < kBlocks) {
    return Invalid("a comparison needs ", kBlocks, " rows that both models answer, not ", rows);
  }
  std::vector<std::string> breaking =
      BreakingChanges(older.predictor->summary(), newer.predictor->summary());
  const size_t refused = SharedRows(older.test, older.test, -1).size() - rows;
  if (refused > 0) breaking.push_back("refuses " + Count(refused, "row") + " that it answered");

  const Json scores = ScoreDifferences(older, newer);
  const bool worse =
      refused > kShareMargin * static_cast<double>(rows + refused) ||
      std::any_of(scores.begin(), scores.end(), [](const Json& s) { return s["worse"] == true; });
  return Json{{"rows", rows},
              {"worse", worse},
              {"scores", scores},
              {"segments", WorseSegments(older, newer)},
              {"breaking_changes", breaking}};
}

}  // namespace farpoint
