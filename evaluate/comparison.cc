#include "evaluate/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/option_name.h"
#include "evaluate/breaking_changes.h"
#include "evaluate/decision_scores.h"
#include "evaluate/planted_faults.h"
#include "evaluate/scores.h"
#include "evaluate/segments.h"
#include "evaluate/verdict.h"
#include "model/calibration/training_rows.h"

namespace farpoint {
namespace {

constexpr ScoreRule kRmseRule{1, 0, 0.03, true}, kIntervalRule{1, 0, 0.05},
    kLogLossRule{-1, 0.002, 0.04, true}, kAccuracyRule{-1, 0.015, 0}, kCostRule{1, 0, 0.05},
    kFlaggedRule{1, 0.025, 0}, kCaughtRule{-1, 0.1, 0}, kRefusedRule{1, 0.01, 0};

// The costs of missing each of `run`'s classes, as `judge` has them.
std::vector<double> CostsAsOf(const TestRun& judge, const TestRun& run) {
  const auto& known = judge.predictor->schema().classes();
  std::vector<double> costs;
  for (const std::string& label : run.predictor->schema().classes()) {
    const auto found = std::ranges::find(known, label);
    costs.push_back(
        found == known.end() ? 1 : judge.test.predictions.class_costs[found - known.begin()]);
  }
  return costs;
}

double CaughtRate(const Answered& file, const Indices& rows) {
  const auto caught =
      std::ranges::count_if(rows, [&](size_t row) { return file.predictions.is_ood[row] == 1; });
  return static_cast<double>(caught) / static_cast<double>(rows.size());
}

// Gathers the scores to judge, and what the evidence lacks.
class Gate {
 public:
  Gate(const TestRun& older, const TestRun& newer, const ComparisonOptions& options)
      : older_(older),
        newer_(newer),
        options_(options),
        folds_(options.layout),
        rows_(RowsIn(RowSet::kAll, newer.test.predictions, AnsweredBy(older))) {}

  absl::StatusOr<Json> Run(ThreadPool& pool) {
    const size_t refused = AnsweredBy(older_).size() - rows_.size();
    CompareRefusals(refused);
    LeaveOutTrainingRows();
    if (!newer_.predictor->schema().targets().empty()) ComparePredictions();
    FARPOINT_RETURN_IF_ERROR(CompareFlags(pool));

    Outcome outcome = JudgeAll(scores_);
    if (outcome != Outcome::kWorse && !lacks_.empty()) outcome = Outcome::kUnknown;
    if (!losses_.empty()) outcome = Outcome::kWorse;
    std::vector<std::string> reasons = losses_;
    if (outcome == Outcome::kUnknown) reasons = lacks_;
    Json scores = Json::object();
    for (const ScoreComparison& score : scores_) {
      if (std::isnan(score.difference.value())) continue;
      Json& json = scores[score.name] = score.difference.ToJson();
      json["verdict"] = score.rule ? Json(NameOf(score.Judge())) : Json();
      json["worse"] = score.rule && score.Judge() == Outcome::kWorse;
      const bool telling =
          outcome != Outcome::kSame && (outcome != Outcome::kUnknown || lacks_.empty());
      if (telling && score.rule && score.Judge() == outcome) reasons.push_back(score.Describe());
    }
    std::vector<std::string> breaking =
        BreakingChanges(older_.predictor->summary(), newer_.predictor->summary());
    if (refused > 0) breaking.push_back("refuses " + Count(refused, "row") + " that it answered");
    return Json{{"verdict", NameOf(outcome)},
                {"older", options_.older_name},
                {"summary", Summary(outcome)},
                {"reasons", reasons},
                {"rows", rows_.size()},
                {"worse", outcome == Outcome::kWorse},
                {"scores", scores},
                {"segments", WorseSegments(older_, newer_, folds_, rows_)},
                {"breaking_changes", breaking}};
  }

 private:
  static constexpr size_t kLeastRows = 30;

  static Indices AnsweredBy(const TestRun& run) {
    return RowsIn(RowSet::kAll, run.test.predictions, AllRows(run.test.predictions.rows));
  }

  std::string Summary(Outcome outcome) const {
    const std::string& older = options_.older_name;
    if (outcome == Outcome::kUnknown)
      return "It is unknown whether this model is as good as " + older;
    if (outcome == Outcome::kSame)
      return "This model is as good as " + older + ", with no loss that matters";
    return absl::StrCat("This model is ", NameOf(outcome), " than ", older);
  }

  // `score(run, rows)` gives the same names for both models. `rule_of(name)` says how each is
  // judged.
  template <typename Scorer, typename RuleOf>
  void Compare(const Folds& folds, const Indices& rows, const Scorer& score,
               const RuleOf& rule_of) {
    const auto both = [&](const Indices& some) {
      const std::vector<std::pair<std::string, double>> was = score(older_, some),
                                                        is = score(newer_, some);
      std::vector<Jackknife::Pair> pairs;
      for (const auto& [name, value] : is) {
        const auto old = std::ranges::find(was, name, &std::pair<std::string, double>::first);
        if (old != was.end()) pairs.push_back({name, old->second, value});
      }
      return pairs;
    };
    for (auto& [name, difference] : Jackknife(folds, rows).Estimate(both)) {
      const std::optional<ScoreRule> rule = rule_of(name);
      // A share in which n rows show no difference may still differ by 3 / n (the rule of three).
      if (rule && rule->relative == 0)
        difference.error = std::max(difference.error, 3.0 / static_cast<double>(rows.size()));
      scores_.push_back({std::move(name), difference, rule});
    }
  }

  template <typename Scorer>
  void CompareOne(const std::string& name, std::optional<ScoreRule> rule, const Folds& folds,
                  const Indices& rows, const Scorer& score) {
    const auto named = [&](const TestRun& run, const Indices& some) {
      return std::vector<std::pair<std::string, double>>{{name, score(run, some)}};
    };
    Compare(folds, rows, named, [&](const std::string&) { return rule; });
  }

  // Whether these rows are enough to judge by. If not, it notes what they lack.
  bool Suffice(const Indices& rows, const std::string& noun) {
    if (!lacks_.empty()) return false;
    if (rows.size() < kLeastRows) {
      lacks_.push_back(absl::StrCat("both models answer ", Count(rows.size(), noun),
                                    ", and a verdict needs at least ", kLeastRows));
    } else if (const size_t folds = Jackknife(folds_, rows).folds();
               folds < Jackknife::kLeastFolds) {
      lacks_.push_back(absl::StrCat("the ", noun, "s are of ",
                                    Count(folds, folds_.grouped() ? "group" : "period"),
                                    ", and a verdict needs at least ", Jackknife::kLeastFolds));
    }
    return lacks_.empty();
  }

  // A refusal is a fact about these rows, so it has no interval.
  void CompareRefusals(size_t refused) {
    const Predictions &was = older_.test.predictions, &is = newer_.test.predictions;
    const auto rate = [&](const TestRun& run) {
      return 1 - static_cast<double>(AnsweredBy(run).size()) / static_cast<double>(is.rows);
    };
    if (rate(older_) + rate(newer_) > 0)
      scores_.push_back({"refused_rate", {rate(older_), rate(newer_), 0}, kRefusedRule});
    if (static_cast<double>(refused) <= kRefusedRule.absolute * static_cast<double>(is.rows))
      return;
    size_t first = 0;
    while (!was.error[first].empty() || is.error[first].empty()) ++first;
    losses_.push_back(absl::StrCat("it refuses ", Count(refused, "row"),
                                   " that the older one answers; see ", is.error[first]));
  }

  // A model does better on its own training rows. A few of those can be left out, if it keeps them.
  void LeaveOutTrainingRows() {
    constexpr double kMostShare = 0.5, kMostUnfound = 0.02;
    for (const TestRun* run : {&older_, &newer_}) {
      const Batch& batch = run->test.batch;
      const TrainingOverlap overlap =
          FindTrainingRows(run->predictor->model(), batch.inputs, batch.targets);
      rows_ = Without(rows_, overlap.rows);
      const double found =
          static_cast<double>(overlap.rows.size()) / static_cast<double>(batch.inputs.size());
      if (overlap.share <= kMostShare && overlap.share - found <= kMostUnfound) continue;
      lacks_.push_back(absl::StrCat(
          overlap.Describe(), " of ", run == &older_ ? options_.older_name : "this model",
          ", which flatter it; compare on rows that neither model has seen"));
    }
    if (!lacks_.empty()) rows_.clear();
  }

  void ComparePredictions() {
    const Indices labelled =
        WithTargets(WithTargets(rows_, older_.test.batch.targets), newer_.test.batch.targets);
    if (!Suffice(labelled, "labelled row")) return;
    newer_.predictor->schema().classes().empty() ? CompareNumbers(labelled)
                                                 : CompareClasses(labelled);
  }

  // Each target is judged apart, as their units differ. Coverage is not judged, since any interval
  // can be widened until it covers; the interval score weighs that against the width.
  void CompareNumbers(const Indices& labelled) {
    const v1::Schema& schema = newer_.predictor->schema();
    const auto score = [&](const TestRun& run, const Indices& some) {
      std::vector<std::pair<std::string, double>> named;
      for (int t = 0; t < schema.targets_size(); ++t) {
        const Scores s =
            Score(run.predictor->schema(), run.test.predictions, run.test.batch.targets, some, t);
        const std::string of = schema.targets_size() > 1 ? " of " + schema.targets(t) : "";
        named.insert(named.end(), {{"rmse" + of, s.rmse},
                                   {"interval_score" + of, s.interval_score},
                                   {"coverage" + of, s.coverage},
                                   {"log_likelihood" + of, s.log_likelihood},
                                   {"mrae" + of, s.mrae}});
      }
      return named;
    };
    Compare(folds_, labelled, score, [](const std::string& name) -> std::optional<ScoreRule> {
      if (name.starts_with("rmse")) return kRmseRule;
      return name.starts_with("interval_score") ? std::optional(kIntervalRule) : std::nullopt;
    });
  }

  // Each model decides by its own costs, and both are charged those of the newer that has any.
  void CompareClasses(const Indices& labelled) {
    constexpr size_t kLeastOthers = 5;
    const Rows& labels = newer_.test.batch.targets;
    std::map<double, size_t> counts;
    size_t most = 0;
    for (const size_t row : labelled) most = std::max(most, ++counts[labels.values[row]]);
    if (labelled.size() - most < kLeastOthers) {
      return lacks_.push_back(absl::StrCat(
          "a verdict needs at least ", kLeastOthers,
          " labelled rows outside the commonest class, and there are ", labelled.size() - most));
    }
    const TestRun& judge = newer_.test.predictions.class_costs.empty() ? older_ : newer_;
    const bool costly = !judge.test.predictions.class_costs.empty();
    const auto score = [&](const TestRun& run, Indices some) {
      const v1::Schema& schema = run.predictor->schema();
      const Answered& test = run.test;
      Scores scores = Score(schema, test.predictions, test.batch.targets, some);
      const double cost =
          costly ? MeanCost(test.predictions, test.batch.targets, some, CostsAsOf(judge, run))
                 : kMissing;
      // A class that one model lacks has no likelihood there.
      if (std::erase_if(some, [&](size_t i) {
            return labels.values[i] == kUnseen || older_.test.batch.targets.values[i] == kUnseen;
          }) > 0) {
        scores.log_likelihood =
            Score(schema, test.predictions, test.batch.targets, some).log_likelihood;
      }
      auto named = NamedScores(schema, scores);
      std::erase_if(named, [](const auto& entry) { return entry.first == "flagged_rate"; });
      if (costly) named.emplace_back("cost", cost);
      return named;
    };
    Compare(folds_, labelled, score, [&](const std::string& name) -> std::optional<ScoreRule> {
      if (name == "log_likelihood") return kLogLossRule;
      if (name == "cost") return kCostRule;
      return name == "accuracy" && !costly ? std::optional(kAccuracyRule) : std::nullopt;
    });
  }

  absl::Status CompareFlags(ThreadPool& pool) {
    const bool guards = newer_.predictor->schema().targets().empty();
    if (!older_.predictor->model().has_calibration() &&
        !newer_.predictor->model().has_calibration()) {
      if (guards) lacks_.emplace_back("neither guard is calibrated, so neither flags a row");
      return absl::OkStatus();
    }
    if (guards) Suffice(rows_, "row");
    CompareOne("flagged_rate", kFlaggedRule, folds_, rows_,
               [](const TestRun& run, const Indices& some) { return CaughtRate(run.test, some); });
    for (size_t i = 0; i < newer_.unfamiliar.size(); ++i) CompareOnFile(i);
    if (!newer_.unfamiliar.empty()) return absl::OkStatus();

    FARPOINT_ASSIGN_OR_RETURN(const PlantedFaults faults, PlantFaults(older_, newer_, rows_, pool));
    Indices used = rows_;
    std::erase_if(used, [&](size_t row) { return faults.planted[row] == 0; });
    if (guards && lacks_.empty() && used.size() < kLeastRows) {
      lacks_.push_back(
          "too few rows are ordinary to both guards to plant faults in; give faults with " +
          OptionName("ood"));
    }
    if (used.empty()) return absl::OkStatus();
    CompareOne("faults_caught", kCaughtRule, folds_, used,
               [&](const TestRun& run, const Indices& some) {
                 double planted = 0, caught = 0;
                 for (const size_t row : some) {
                   planted += faults.planted[row];
                   caught += (&run == &older_ ? faults.older : faults.newer)[row];
                 }
                 return caught / planted;
               });
    constexpr size_t kMostNamed = 5;
    const std::vector<std::string>& blind = faults.blind_spots;
    if (blind.empty()) return absl::OkStatus();
    losses_.push_back(absl::StrCat(
        "it finds these faults ordinary, which the older one flags: ",
        absl::StrJoin(blind.begin(), blind.begin() + std::min(blind.size(), kMostNamed), ", "),
        blind.size() > kMostNamed ? absl::StrCat(" and ", blind.size() - kMostNamed, " more")
                                  : ""));
    return absl::OkStatus();
  }

  // Faults come in runs, so the folds of their file are stretches.
  void CompareOnFile(size_t i) {
    Dataset layout;
    layout.schema.set_in_time_order(true);
    const Folds folds(layout);
    const Answered& file = newer_.unfamiliar[i];
    const Indices rows = AllRows(file.predictions.rows);
    CompareOne("faults_caught in " + file.name, kCaughtRule, folds, rows,
               [&](const TestRun& run, const Indices& some) {
                 return CaughtRate(run.unfamiliar[i], some);
               });
    CompareOne(
        "auroc of " + file.name, std::nullopt, folds, rows,
        [&](const TestRun& run, const Indices& some) {
          std::vector<double> scores(some.size());
          for (size_t k = 0; k < some.size(); ++k)
            scores[k] = run.unfamiliar[i].predictions.ood_score[some[k]];
          return Separate(run.test.predictions.ood_score, WithErrorsOnTop(std::move(scores))).auroc;
        });
  }

  const TestRun &older_, &newer_;
  const ComparisonOptions& options_;
  const Folds folds_;
  Indices rows_;  // Those that both models answer, and neither was trained on.
  std::vector<ScoreComparison> scores_;
  std::vector<std::string> losses_;  // Each makes the verdict worse, whatever the scores say.
  std::vector<std::string> lacks_;   // Each makes it unknown, unless it is worse.
};

}  // namespace

absl::Status CheckComparable(const TestRun& older, const TestRun& newer) {
  const v1::Schema &was = older.predictor->schema(), &is = newer.predictor->schema();
  if (was.task() != is.task() || !std::ranges::equal(was.targets(), is.targets())) {
    return Invalid("the two models cannot be compared, since their targets or tasks differ");
  }
  const auto size = [](const Answered& file) { return file.predictions.rows; };
  if (size(older.test) != size(newer.test) ||
      !std::ranges::equal(older.unfamiliar, newer.unfamiliar, {}, size, size)) {
    return Invalid("the rows changed while they were read for the two models");
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> ComparisonJson(const TestRun& older, const TestRun& newer,
                                    const ComparisonOptions& options, ThreadPool& pool) {
  return Gate(older, newer, options).Run(pool);
}

}  // namespace farpoint
