#include "train/prepare/labels.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/option_name.h"
#include "data/table/text.h"
#include "farpoint/predictor.h"
#include "model/features/target.h"
#include "model/gp/matrix.h"
#include "model/store/shapes.h"
#include "train/prepare/outliers.h"

namespace farpoint {
namespace {

using LabelUse = LabelCheck::Use;
using Sample = Eigen::ArrayXd;

constexpr size_t kLeastToCorrelate = 20;

template <typename Value>
Sample Gather(const Indices& rows, const Value& value) {
  Sample values(rows.size());
  for (Index i = 0; i < values.size(); ++i) values[i] = value(rows[i]);
  return values;
}

double VarianceOf(const Sample& x) { return (x - x.mean()).square().mean(); }

double Correlation(const Sample& a, const Sample& b) {
  return ((a - a.mean()) * (b - b.mean())).mean() / std::sqrt(VarianceOf(a) * VarianceOf(b));
}

// The rows whose label training would leave out, were they added to those that the model keeps. It
// must be an outlier among the new labels too, or a change of level would be one.
Indices OutlyingLabels(const v1::Model& model, const Dataset& data, const Indices& rows) {
  const auto outliers = [&](const Indices& some, const v1::Tensor& company) {
    Dataset labels{data.schema, {1}, {data.targets.width}};
    for (const size_t row : some) {
      std::ranges::copy(data.targets[row], std::back_inserter(labels.targets.values));
    }
    labels.schema.clear_features();
    labels.schema.clear_image();
    labels.schema.clear_embedding();
    labels.targets.values.insert(labels.targets.values.end(), company.values().begin(),
                                 company.values().end());
    labels.inputs.values.resize(labels.targets.size());
    Split kept{AllRows(labels.targets.size())};
    RemoveOutliers(labels, {}, kept);
    Indices found = Without(AllRows(some.size()), kept.training);
    for (size_t& row : found) row = some[row];
    return found;
  };
  const Indices alone = outliers(rows, {});
  Indices beside = model.has_kept_rows() ? outliers(rows, model.kept_rows().targets()) : alone;
  // Too few labels show no tail of their own, so a minority is judged by the model's alone.
  constexpr size_t kFew = 50;
  if (rows.size() < kFew && 4 * beside.size() <= rows.size()) return beside;
  return Without(alone, Without(alone, beside));
}

// Another unit scales the labels' size and their spread alike, and a change of level moves only the
// first. Seasons can do both a few times over, but not by the factor of ten between units.
std::string WrongUnit(const Sample& y, const Sample& mean, const Sample& variance, double missed,
                      double training_deviation) {
  constexpr double kLeastMissed = 0.25, kLeastFactor = 6, kLeastShift = 100;
  constexpr Index kLeastToSpread = 5;
  if (missed < kLeastMissed) return "";
  const double size = std::sqrt(y.square().mean() / (mean.square() + variance).mean());
  const double spread =
      y.size() < kLeastToSpread
          ? std::sqrt(y.square().mean()) / std::hypot(mean.mean(), training_deviation)
          : std::sqrt(VarianceOf(y) / (VarianceOf(mean) + variance.mean()));
  const bool scaled =
      std::min(size, spread) > kLeastFactor ||
      (y.size() >= kLeastToSpread && std::max(size, spread) < 1 / kLeastFactor && size > 0);
  if (!scaled && !(std::abs((y - mean).mean()) > kLeastShift * training_deviation)) return "";
  return absl::StrFormat(
      "they are %.3g times the size of the predictions (they average %.4g, for %.4g), and %.0f%% "
      "lie "
      "outside their intervals; are they in another unit?",
      size, y.mean(), mean.mean(), 100 * missed);
}

// `agreement(lag)` is how well each label goes with the prediction `lag` rows on, from 0 for chance
// to 1, and `expected` is what the model expects at a lag of 0.
template <typename Agreement>
std::string Unrelated(const Agreement& agreement, double expected, size_t rows, LabelUse use,
                      const char* measure, LabelCheck& check) {
  constexpr double kLeastExpected = 0.7;
  const double seen = agreement(0), chance = 2 / std::sqrt(rows);
  if (rows < kLeastToCorrelate || !(expected > kLeastExpected && seen + chance < expected * 2 / 3))
    return "";
  const std::string evidence =
      absl::StrFormat("their %s with the predictions is %.2f, where the model expects %.2f",
                      measure, seen, expected);
  for (const int lag : {-1, 1, -2, 2}) {
    if (!(agreement(lag) > expected * 2 / 3)) continue;
    return absl::StrCat(evidence, ", but they fit the predictions ", Count(std::abs(lag), "row"),
                        lag < 0 ? " up" : " down", "; has the column slipped?");
  }
  if (!(seen < chance)) return "";
  if (use == LabelUse::kChangeModel) return evidence + "; do they belong to other rows?";
  check.notes.push_back("warning: the labels may belong to other rows: " + evidence);
  return "";
}

// The row `lag` rows on, or the nearest that there is.
size_t Lagged(size_t row, int lag, const Predictions& answers) {
  const size_t other = row + lag;
  return other < answers.rows && answers.error[other].empty() ? other : row;
}

// Only on familiar rows can the model vouch for what it expects.
Indices Familiar(Indices rows, const Predictions& answers) {
  std::erase_if(rows, [&](size_t row) { return answers.is_ood[row] == 1; });
  return rows;
}

std::string CheckNumbers(const v1::Model& model, const Dataset& data, const Predictions& answers,
                         const Indices& all, int t, LabelUse use, LabelCheck& check) {
  const auto column = [&](const std::vector<double>& values, const Indices& rows, int lag = 0) {
    return Gather(rows, [&](size_t row) {
      return values[Lagged(row, lag, answers) * data.targets.width + t];
    });
  };
  const Indices rows = Familiar(all, answers);
  if (rows.empty()) return "";
  const Sample y = column(data.targets.values, rows), mean = column(answers.mean, rows),
               variance = column(answers.variance, rows);
  const double missed =
      (y < column(answers.lower, rows) || y > column(answers.upper, rows)).cast<double>().mean();
  const TargetScale scale(model.scaling(), t);
  std::string fault = WrongUnit(
      y, mean, variance, missed,
      std::max(scale.Restore(1) - scale.Restore(0), std::sqrt(VarianceOf(mean) + variance.mean())));
  if (!fault.empty()) return fault;
  return Unrelated([&](int lag) { return Correlation(y, column(answers.mean, rows, lag)); },
                   std::sqrt(VarianceOf(mean) / (VarianceOf(mean) + variance.mean())), rows.size(),
                   use, "correlation", check);
}

// Whether one slip of the hand turns `a` into `b`: a letter lost, added, changed or swapped.
bool OneSlipApart(std::string a, std::string b) {
  absl::AsciiStrToLower(&a);
  absl::AsciiStrToLower(&b);
  if (std::max(a.size(), b.size()) < 3) return false;
  while (!a.empty() && !b.empty() && a.back() == b.back()) a.pop_back(), b.pop_back();
  const auto [rest_a, rest_b] = std::ranges::mismatch(a, b);
  const std::string x(rest_a, a.end()), y(rest_b, b.end());
  if (std::ranges::any_of(x + y, absl::ascii_isdigit)) return false;
  return (x.size() <= 1 && y.size() <= 1) ||
         (x.size() == 2 && std::ranges::equal(x, std::string(y.rbegin(), y.rend())));
}

std::string CheckNewClasses(const v1::Schema& known, const v1::Schema& grown, LabelCheck& check) {
  const std::vector<std::string> added(grown.classes().begin() + known.classes_size(),
                                       grown.classes().end());
  for (const std::string& name : added) {
    const bool blank = std::ranges::all_of(name, absl::ascii_ispunct);
    if (blank)
      return Quote(name) +
             " is no class of the model's, and looks like a gap; leave such cells empty";
    const auto alike = [&](const std::string& other) { return OneSlipApart(name, other); };
    // Among "type A" and "type B", "type C" is no slip.
    if (std::ranges::count_if(known.classes(), alike) != 1) continue;
    return absl::StrCat(Quote(name), " is no class of the model's, but looks like ",
                        Quote(*std::ranges::find_if(known.classes(), alike)));
  }
  if (!added.empty())
    check.notes.push_back(
        absl::StrCat(added.size() > 1 ? "new classes: " : "a new class: ", QuoteList(added)));
  return "";
}

std::string CheckClasses(const v1::Schema& known, const Dataset& data, const Predictions& answers,
                         const Indices& all, LabelUse use, LabelCheck& check) {
  const size_t classes = known.classes_size();
  if (std::string fault = CheckNewClasses(known, data.schema, check); !fault.empty()) return fault;
  const auto is_new = [&](size_t row) {
    return !(data.targets[row][0] >= 0 && data.targets[row][0] < classes);
  };
  Indices rows = Familiar(all, answers);
  const size_t renamed = std::erase_if(rows, is_new);
  if (renamed > rows.size() && 2 * renamed > all.size()) {
    std::vector<std::string> added(data.schema.classes().begin() + classes,
                                   data.schema.classes().end());
    return absl::StrCat(
        renamed, " of ", Count(all.size(), "row"), " are like the training rows, yet have ",
        added.empty() ? "another class" : QuoteList(added), " and none of the model's classes, ",
        QuoteList({known.classes().begin(), known.classes().end()}),
        "; are they coded another way?");
  }
  if (rows.empty()) return "";
  // Cohen's kappa: the share of rows that agree, beyond those that would by chance.
  Sample labelled = Sample::Zero(classes), predicted = labelled, likely = labelled;
  double expected = 0;
  for (const size_t row : rows) {
    ++labelled[static_cast<Index>(data.targets[row][0])];
    ++predicted[answers.predicted_class[row]];
    likely += Sample::Map(&answers.probabilities[row * classes], classes);
    expected += answers.probabilities[row * classes + answers.predicted_class[row]];
  }
  const auto kappa = [&, n = static_cast<double>(rows.size())](double agreeing,
                                                               const Sample& counts) {
    const double by_chance = (counts * predicted).sum() / n;
    return (agreeing - by_chance) / (n - by_chance);
  };
  const auto agreement = [&](int lag) {
    return kappa(Gather(rows,
                        [&](size_t row) {
                          return data.targets[row][0] ==
                                 answers.predicted_class[Lagged(row, lag, answers)];
                        })
                     .sum(),
                 labelled);
  };
  if (labelled.maxCoeff() == rows.size()) return "";  // They were picked by their class.
  return Unrelated(agreement, kappa(expected, likely), rows.size(), use, "agreement (kappa)",
                   check);
}

}  // namespace

absl::StatusOr<LabelCheck> CheckLabels(const v1::Model& model, const Dataset& data,
                                       const Predictions& answers, LabelCheck::Use use) {
  LabelCheck check;
  Indices rows = AllRows(data.targets.size());
  std::erase_if(rows, [&](size_t row) {
    return !answers.error[row].empty() ||
           std::ranges::any_of(data.targets[row], [](double y) { return std::isnan(y); });
  });
  if (rows.empty()) return check;
  if (NumericTargets(model.schema()) > 0) check.left_out = OutlyingLabels(model, data, rows);
  rows = Without(rows, check.left_out);
  for (int t = 0; t < model.schema().targets_size(); ++t) {
    const std::string fault = model.schema().classes().empty()
                                  ? CheckNumbers(model, data, answers, rows, t, use, check)
                                  : CheckClasses(model.schema(), data, answers, rows, use, check);
    if (fault.empty()) continue;
    return Invalid("the labels in ", Quote(model.schema().targets(t)), " look wrong: ", fault,
                   fault.ends_with('?') ? " " : ". ", "If they are right, insist with ",
                   OptionName("trust_labels"));
  }
  if (!check.left_out.empty()) {
    const size_t first = check.left_out[0];
    check.notes.push_back(
        absl::StrFormat("left out %s that no sound measurement could have given, such as %.10g in "
                        "row %d; %s keeps them",
                        Count(check.left_out.size(), "label"), data.targets[first][0], first + 1,
                        OptionName("trust_labels")));
  }
  return check;
}

absl::Status CheckLabels(const v1::Model& model, Dataset& data, ThreadPool& pool,
                         const std::function<void(const std::string&)>& note) {
  if (data.targets.size() == 0) return absl::OkStatus();
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                            predictor->Predict(data.inputs, {.allow_missing = true}, &pool));
  FARPOINT_ASSIGN_OR_RETURN(const LabelCheck check,
                            CheckLabels(model, data, answers, LabelUse::kChangeModel));
  for (const size_t row : check.left_out) std::ranges::fill(data.targets[row], kMissing);
  std::ranges::for_each(check.notes, note);
  return absl::OkStatus();
}

}  // namespace farpoint
