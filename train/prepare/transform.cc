#include "train/prepare/transform.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/option_name.h"
#include "data/table/text.h"
#include "farpoint/thread_pool.h"
#include "model/features/fit.h"
#include "model/features/level.h"
#include "model/features/target.h"
#include "model/features/target_encoding.h"
#include "model/features/training_set.h"
#include "model/likelihood/errors.h"
#include "model/store/shapes.h"
#include "train/family.h"

namespace farpoint {
namespace {

struct Candidate {
  double power;
  const char* name;
  bool logit = false;
};
constexpr std::array kCandidates = {Candidate{1, "none"}, Candidate{0.5, "square root"},
                                    Candidate{0, "log"}, Candidate{0, "logit", true}};

const Candidate& CandidateOf(const v1::TargetTransform& transform) {
  const auto* found = std::ranges::find_if(kCandidates, [&](const Candidate& candidate) {
    return candidate.power == transform.power() && candidate.logit == transform.logit();
  });
  return found == kCandidates.end() ? kCandidates[0] : *found;
}

// Whether the first of these ordered values is common, and more so than the next.
template <typename Iterator>
bool PilesUp(Iterator first, Iterator end) {
  const auto after = [end](Iterator from) {
    return std::find_if(from, end, [&](double value) { return value != *from; });
  };
  const Iterator second = after(first);
  const auto count = second - first;
  return second != end && count >= std::max<ptrdiff_t>(20, (end - first) / 100) &&
         count > 2 * (after(second) - second);
}

// 1 or 100, for a share or a percentage: many values crowd just below it, and none passes it.
std::optional<double> WholeOf(const std::vector<double>& sorted) {
  constexpr double kNear = 0.97;
  constexpr ptrdiff_t kLeastNear = 10;
  const double whole = sorted.back() <= 1 ? 1 : 100;
  const ptrdiff_t near = sorted.end() - std::ranges::lower_bound(sorted, kNear * whole);
  if (sorted.front() < 0 || sorted.back() > whole ||
      near < std::max(kLeastNear, std::ssize(sorted) / 100))
    return std::nullopt;
  return whole;
}

// A target that is never negative is taken for an amount or a count. One that piles up at an end,
// as a capped price does, is taken to stop there.
v1::TargetTransform Bounds(const std::vector<double>& sorted) {
  v1::TargetTransform transform;
  transform.set_power(1);
  if (sorted.front() >= 0) transform.set_least(0);
  if (PilesUp(sorted.begin(), sorted.end())) transform.set_least(sorted.front());
  if (const std::optional<double> most = Ceiling(sorted)) transform.set_most(*most);
  return transform;
}

bool TakesPowers(const std::vector<double>& sorted) {
  return sorted.front() >= 0 && sorted.front() < sorted.back();
}

// Zeros are shifted by a small positive value, which for a count is 1. Well past the training
// values the transform straightens, or a wide interval would explode when it is undone.
v1::TargetTransform MakeTransform(const std::vector<double>& sorted, const Candidate& candidate) {
  constexpr double kMargin =
      0.01;  // A logit reaches its ends this far, as a share, from its poles.
  v1::TargetTransform transform = Bounds(sorted);
  const std::optional<double> whole = WholeOf(sorted);
  if (candidate.power == 1 || !TakesPowers(sorted) || (candidate.logit && !whole)) return transform;
  transform.set_power(candidate.power);
  if (whole && candidate.logit) {
    transform.set_logit(true);
    transform.set_shift(kMargin * *whole);
    transform.set_high(*whole);
    return transform;
  }
  const auto positive = std::ranges::upper_bound(sorted, 0.0);
  if (sorted.front() == 0) transform.set_shift(positive[(sorted.end() - positive) / 10]);
  transform.set_low(sorted.front() / 4);
  transform.set_high(2 * sorted.back());
  return transform;
}

// Training a network under each transform would take too long, so an additive model stands in. Each
// target's score is the mean of two log-likelihoods of the validation rows: with one variance for
// t(y), which is what the intervals need, and with one for y itself, which is what the mean needs.
// An inflated target has the second alone.
absl::StatusOr<std::vector<double>> PilotScores(const Prepared& job, v1::Scaling scaling) {
  constexpr size_t kRows = 5000;
  Random random(job.options.seed, 4);
  Indices rows = TrainingSet(job.data, job.split.training, scaling).Choose(kRows, random);
  std::ranges::sort(rows);
  FARPOINT_RETURN_IF_ERROR(Standardise(job.data, rows, scaling));
  FARPOINT_RETURN_IF_ERROR(FitTargetEncodings(job.data, rows, scaling));
  FitLevels(job.data, rows, scaling);
  const Matrix weights = FitLinearMean(job.data, rows, scaling);
  const Matrix trained_on = TrainingSet(job.data, rows, scaling).Targets(rows);
  DropFolds(scaling);

  const TrainingSet held_out(job.data, job.split.validation, scaling);
  const Matrix x = held_out.Inputs(held_out.rows());
  const Matrix means = Product(x, weights.topRows(x.cols())).rowwise() + weights.row(x.cols());
  const Matrix errors = held_out.Targets(held_out.rows()) - means;
  std::vector<double> scores;
  for (int t = 0; t < errors.cols(); ++t) {
    const TargetScale scale(scaling, t);
    const double count = static_cast<double>(x.rows());
    const double deviation = std::sqrt(errors.col(t).squaredNorm() / count);
    double jacobian = 0, squares = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      const double y = job.validation.targets[i][t];
      jacobian += std::log(scale.Slope(y)) / count;
      const double mean =
          MomentsOfTarget(scale, {0, 0}, means(i, t) + held_out.Level(held_out.rows()[i], t),
                          deviation)
              .mean;
      squares += std::pow(y - scale.Clamp(mean), 2) / count;
    }
    const double of_mean = -std::log(squares) / 2, of_intervals = jacobian - std::log(deviation);
    scores.push_back(IsInflated(trained_on.col(t)) ? of_mean : (of_mean + of_intervals) / 2);
  }
  return scores;
}

std::string Describe(const v1::TargetTransform& transform) {
  std::string text = CandidateOf(transform).name;
  if (transform.has_least()) absl::StrAppendFormat(&text, ", never below %g", transform.least());
  if (transform.has_most()) absl::StrAppendFormat(&text, ", never above %g", transform.most());
  return text;
}

}  // namespace

std::optional<double> Ceiling(const std::vector<double>& sorted) {
  return PilesUp(sorted.rbegin(), sorted.rend()) ? sorted.back() : WholeOf(sorted);
}

absl::Status ChooseTransforms(const Prepared& job, v1::Model& model) {
  constexpr double kLeastEvidence = 3;  // In nats over all validation rows.
  const v1::Transform asked = job.options.transform.value_or(v1::TRANSFORM_AUTO);
  if (asked == v1::TRANSFORM_NONE) return absl::OkStatus();
  const v1::Schema& schema = job.data.schema;
  std::vector<std::vector<double>> sorted(GaussianTargets(schema));
  for (int t = 0; t < sorted.size(); ++t) {
    for (const size_t row : job.split.training) sorted[t].push_back(job.data.targets[row][t]);
    std::ranges::sort(sorted[t]);
    if (asked == v1::TRANSFORM_LOG && sorted[t].front() < 0) {
      return Invalid(
          OptionName("transform", "log") + " needs a target that is never negative, and ",
          Quote(schema.targets(t)), " holds ", sorted[t].front());
    }
  }
  const auto scaling_with = [&](const Candidate& candidate) {
    v1::Scaling scaling = model.scaling();
    for (const auto& y : sorted) *scaling.add_target_transforms() = MakeTransform(y, candidate);
    return scaling;
  };

  const double held_out = static_cast<double>(job.split.validation.size());
  const bool choose =
      asked == v1::TRANSFORM_AUTO && held_out > 0 && std::ranges::any_of(sorted, TakesPowers);
  const bool shares =
      std::ranges::any_of(sorted, [](const auto& y) { return WholeOf(y).has_value(); });
  size_t tried = 0;
  while (choose && tried < kCandidates.size() && (shares || !kCandidates[tried].logit)) ++tried;
  std::vector<absl::StatusOr<std::vector<double>>> pilots(tried);
  ThreadPool(job.options.threads).Run(tried, [&](size_t k) {
    pilots[k] = PilotScores(job, scaling_with(kCandidates[k]));
  });
  std::vector<std::vector<double>> scores;
  for (auto& pilot : pilots) {
    FARPOINT_ASSIGN_OR_RETURN(scores.emplace_back(), std::move(pilot));
  }
  for (int t = 0; t < sorted.size(); ++t) {
    Candidate best = kCandidates[asked == v1::TRANSFORM_LOG ? 2 : 0];
    if (t < job.transforms.size()) best = CandidateOf(job.transforms[t]);
    double gain = kMissing;
    for (size_t k = 1; k < scores.size(); ++k) {
      const double over_none = scores[k][t] - scores[0][t];
      if (!(over_none * held_out > kLeastEvidence) || over_none <= gain) continue;
      best = kCandidates[k];
      gain = over_none;
    }
    const v1::TargetTransform& chosen = *model.mutable_scaling()->add_target_transforms() =
        MakeTransform(sorted[t], best);
    const std::string of = sorted.size() > 1 ? Quote(schema.targets(t)) + ": " : "";
    RecordChoice("transform", of + Describe(chosen), gain, model);
  }
  return absl::OkStatus();
}

}  // namespace farpoint
