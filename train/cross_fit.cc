#include "train/cross_fit.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "data/table/text.h"
#include "farpoint/predictor.h"
#include "model/calibration/calibrate.h"
#include "model/calibration/intervals.h"
#include "model/drift/profile.h"
#include "model/features/target.h"
#include "model/flag/fit.h"
#include "model/gp/tensors.h"
#include "model/likelihood/likelihood.h"
#include "model/memory/fit_exact.h"
#include "model/store/shapes.h"
#include "train/family.h"
#include "train/refine/examples.h"
#include "train/refine/forecast.h"
#include "train/steps.h"

namespace farpoint {
namespace {

constexpr size_t kFolds = 5;
// Of each network. More would overfit some tables, and the exact GPs make up the rest on the
// others.
constexpr int64_t kStepsOfAFold = 300;

// A model, and what it made of the rows that it did not see.
struct Fold {
  Indices rows;
  v1::Model model;
  Latents latents;
  Opinions opinions;
  std::vector<std::pair<size_t, double>> ood_scores;  // Of the rows that it had seen no copy of.
};

// The folds can stand in for the last network only if all of them have the same level.
absl::Status Level(const TrainingSet& set, ThreadPool& pool, v1::Model& model) {
  if (GaussianTargets(model.schema()) > 0) return absl::OkStatus();  // Its fit has no offset.
  FARPOINT_ASSIGN_OR_RETURN(const FastNetwork network, FastNetwork::Create(model));
  const Examples seen(model, network, set, ResampleByWeight(set.rows(), set.data().targets), pool);
  const Matrix offsets = LikelihoodOf(model.schema()).Offsets(seen.labelled);
  if (offsets.size() == 0) return absl::OkStatus();
  Matrix mean = model.has_linear_mean() ? ToMatrix(model.linear_mean())
                                        : Matrix::Zero(InputCount(model) + 1, offsets.cols());
  mean.bottomRows(1) += offsets;
  Store(mean, model.mutable_linear_mean());
  return absl::OkStatus();
}

absl::Status AddExactGps(const TrainingSet& set, v1::Model& model) {
  const Matrix y = set.Targets(set.rows());
  WeightedRows rows{set.Inputs(set.rows()), y, set.Weights(set.rows())};
  const int classes = model.schema().classes_size();
  if (classes > 0)
    rows.y = Matrix::NullaryExpr(y.rows(), classes, [&](Index i, Index c) { return y(i, 0) == c; });
  Random random(model.training().options().seed(), 5);
  const Matrix base =
      GaussianTargets(model.schema()) > 0 ? ToMatrix(model.linear_mean()) : Matrix();
  FARPOINT_ASSIGN_OR_RETURN(*model.mutable_exact_gps(),
                            FitExactGps(std::move(rows), base, classes > 0, random));
  return absl::OkStatus();
}

// Flags differ a little in the level of their scores, which is all that tells repeated rows apart.
// So the last flag scores those itself: it holds one copy of a row, with or without the others.
void KeepScoresOfNewRows(const TrainingSet& seen, const Predictions& answers, Fold& fold) {
  const TrainingSet set(seen.data(), seen.rows(), fold.model.ood_score().views().scaling());
  const Matrix known = set.Inputs(set.rows()), asked = set.Inputs(fold.rows);
  const auto values = [](const Matrix& x, Index i) { return absl::MakeSpan(&x(i, 0), x.cols()); };
  absl::flat_hash_set<absl::Span<const double>> copies;
  for (Index i = 0; i < known.rows() && known.cols() > 0; ++i) copies.insert(values(known, i));
  for (Index i = 0; i < asked.rows(); ++i) {
    if (copies.empty() || !copies.contains(values(asked, i)))
      fold.ood_scores.emplace_back(fold.rows[i], answers.ood_score[i]);
  }
}

absl::Status FitFold(Prepared job, const Callbacks& callbacks, Fold& fold) {
  ThreadPool pool(1);
  job.split.training = Without(job.split.training, fold.rows);
  job.novel = Without(job.novel, fold.rows);
  v1::TrainingCheckpoint checkpoint;
  FARPOINT_ASSIGN_OR_RETURN(Fitted fitted, FitNetwork(job, checkpoint, pool, callbacks));
  if (!callbacks.progress({0, 0, {}})) return absl::CancelledError();
  v1::Model& model = fold.model = std::move(fitted.model);
  TrainingSet set(job.data, job.split.training, checkpoint.starts(0).scaling());
  set.Favour(job.novel);
  FARPOINT_RETURN_IF_ERROR(Level(set, pool, model));
  if (job.options.memory != 0) FARPOINT_RETURN_IF_ERROR(AddExactGps(set, model));
  if (fold.rows.empty()) return FitFlagAndProfile(job, job.split.training, model).status();
  FARPOINT_RETURN_IF_ERROR(FitFlag(set, job.faults, job.options.ood_score, model).status());

  const Dataset held_out = Subset(job.data, fold.rows);
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers, predictor->Predict(held_out.inputs, {}));
  KeepScoresOfNewRows(set, answers, fold);
  FARPOINT_ASSIGN_OR_RETURN(const FastNetwork network, FastNetwork::Create(model));
  const Examples examples(model, network, TrainingSet(job.data, fold.rows, model.scaling()),
                          fold.rows, pool);
  fold.latents = examples.labelled.latents;
  Matrix kernel;
  if (model.has_exact_gps())
    ExactGps(model.exact_gps()).Predict(fold.latents.inputs, fold.opinions, kernel);
  fold.latents.inputs = {};  // They end with `examples`.
  return FitLaterVariance(held_out, pool, model);
}

// Each is the work of one thread, so the model does not depend on how many there are. Only the
// caller's own thread may call it back.
absl::Status FitFolds(const Prepared& job, std::vector<Fold>& folds, ThreadPool& pool,
                      const Callbacks& callbacks) {
  const std::thread::id caller = std::this_thread::get_id();
  const int64_t steps = std::ssize(folds) * kStepsOfAFold;
  std::atomic<int64_t> done = 0;
  std::atomic<bool> going = true;
  const Callbacks shared{.progress = [&](const Progress& own) {
    const int64_t step = done += own.step > 0;
    if (going && std::this_thread::get_id() == caller)
      going = callbacks.progress({step, steps, own.kept});
    return going.load();
  }};
  std::vector<absl::Status> results(folds.size());
  pool.Run(folds.size(), [&](size_t k) {
    results[k] = going ? FitFold(job, shared, folds[k]) : absl::CancelledError();
  });
  if (!going) return absl::CancelledError("stopped before there was a model worth saving");
  for (const absl::Status& result : results) FARPOINT_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

// Puts what the folds made of `rows` in the place of what `model` did, in its units.
void TakeFromFolds(const std::vector<Fold>& folds, const v1::Model& model, const Indices& rows,
                   Latents& f, Opinions& opinions) {
  opinions.base.resize(std::ssize(rows), static_cast<Index>(f.outputs));
  opinions.means.assign(model.exact_gps().gps_size(), opinions.base);
  for (const Fold& fold : folds) {
    const auto converted = [&](double value, int p) {
      if (!model.schema().classes().empty()) return value;
      return TargetScale(model.scaling(), p)
          .Standardise(TargetScale(fold.model.scaling(), p).Restore(value));
    };
    for (size_t own = 0; own < fold.rows.size(); ++own) {
      const auto [first, end] = std::equal_range(rows.begin(), rows.end(), fold.rows[own]);
      for (Index i = first - rows.begin(); i < end - rows.begin(); ++i) {
        for (int p = 0; p < f.outputs; ++p) {
          const size_t to = i * f.outputs + p, from = own * f.outputs + p;
          f.moments[to] = fold.latents.moments[from];
          f.gap_variances[to] = fold.latents.gap_variances[from];
          f.predictions[to] = converted(fold.latents.predictions[from], p);
          if (model.has_exact_gps()) opinions.base(i, p) = converted(fold.opinions.base(own, p), p);
          for (size_t k = 0; k < opinions.means.size(); ++k)
            opinions.means[k](i, p) = converted(fold.opinions.means[k](own, p), p);
        }
      }
    }
  }
}

void BlendAndRefine(LabelledLatents& rows, Opinions& opinions, v1::Model& model) {
  const Likelihood& likelihood = LikelihoodOf(model.schema());
  Latents& f = rows.latents;
  const Matrix residuals = likelihood.Residuals(rows);
  if (model.has_exact_gps()) {
    FitShares(f, residuals, opinions, *model.mutable_exact_gps());
    for (Index i = 0; i < residuals.rows(); ++i) Blend(model.exact_gps(), opinions, i, f);
    std::string weights = absl::StrFormat("exact GPs on %s; weights: the network %.2f",
                                          Count(model.exact_gps().points().rows(), "row"),
                                          model.exact_gps().network_share());
    for (const v1::ExactGp& gp : model.exact_gps().gps()) {
      absl::StrAppendFormat(&weights, ", %s %.2f",
                            !gp.warps().empty() ? "ranks"
                            : gp.has_rotation() ? "whitened"
                                                : "smooth",
                            gp.share());
    }
    RecordChoice("memory", weights, kMissing, model);
  }
  // The network's own noise was fitted to rows that it had seen.
  const Matrix errors =
      residuals - Matrix::Map(f.corrections.data(), residuals.rows(), residuals.cols());
  for (int t = 0; t < GaussianTargets(model.schema()); ++t)
    model.set_noise_variance(t, errors.col(t).squaredNorm() / errors.rows() + 1e-12);
  RecordChoice("likelihood", likelihood.Refine(rows, rows, model), kMissing, model);
}

// The last model has seen every row, so only the folds can tell what later times would cost.
absl::Status AverageLaterVariance(const std::vector<Fold>& folds, const Dataset& data,
                                  ThreadPool& pool, v1::Model& model) {
  FARPOINT_RETURN_IF_ERROR(FitLaterVariance(data, pool, model));
  for (int t = 0; t < model.forecast().targets_size(); ++t) {
    double sum = 0, count = 0;
    for (const Fold& fold : folds) {
      if (!fold.model.has_forecast()) continue;
      sum += fold.model.forecast().targets(t).added_variance();
      ++count;
    }
    model.mutable_forecast()->mutable_targets(t)->set_added_variance(sum / std::max(count, 1.0));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Trained> CrossFit(const v1::Model& earlier, Prepared job, ThreadPool& pool,
                                 const Callbacks& callbacks) {
  const Indices& all = job.split.training;
  const auto& transforms = earlier.scaling().target_transforms();
  job.transforms.assign(transforms.begin(), transforms.end());
  job.options.steps = kStepsOfAFold;
  job.options.restarts = 0;
  job.options.threads = 1;
  std::vector<Fold> folds(1);  // The first holds nothing out, and is the longest task.
  for (Indices& rows : Folds(job.data).Stratified(all, kFolds, job.options.seed))
    folds.push_back({std::move(rows)});
  FARPOINT_RETURN_IF_ERROR(FitFolds(job, folds, pool, callbacks));
  v1::Model model = std::move(folds[0].model);
  folds.erase(folds.begin());
  model.mutable_training()->mutable_options()->set_folds(static_cast<int>(folds.size()));

  const Indices rows = ResampleByWeight(all, job.data.targets);
  Dataset data = Subset(job.data, rows);
  data.targets.weights.clear();
  FARPOINT_ASSIGN_OR_RETURN(const FastNetwork network, FastNetwork::Create(model));
  Examples examples(model, network, TrainingSet(job.data, all, model.scaling()), rows, pool);
  Opinions opinions;

  TakeFromFolds(folds, model, rows, examples.labelled.latents, opinions);
  BlendAndRefine(examples.labelled, opinions, model);
  FARPOINT_RETURN_IF_ERROR(AverageLaterVariance(folds, data, pool, model));

  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  FARPOINT_ASSIGN_OR_RETURN(Predictions answers, predictor->Predict(data.inputs, {}, &pool));
  for (const Fold& fold : folds) {
    for (const auto& [row, score] : fold.ood_scores) {
      const auto [first, end] = std::equal_range(rows.begin(), rows.end(), row);
      std::fill_n(answers.ood_score.begin() + (first - rows.begin()), end - first, score);
    }
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!std::isfinite(answers.ood_score[i]) ||
        !LikelihoodOf(model.schema()).Predict(model, examples.labelled.latents, i, i, answers) ||
        !WriteIntervals(i, answers)) {
      answers.Fail(i, "its fold has no answer");
    }
  }
  const bool again = job.calibration.inputs.size() > 0;
  FARPOINT_ASSIGN_OR_RETURN(
      Calibrated calibrated,
      Calibrate(model, data, answers, again ? std::nullopt : job.options.false_alarm_rate));
  *model.mutable_calibration() = std::move(calibrated.calibration);
  if (!again) std::ranges::for_each(calibrated.notes, callbacks.note);
  ProfilePredictions(answers, model);
  const Scores scores = Score(model.schema(), answers, data.targets);
  return Trained{std::move(model), scores};
}

}  // namespace farpoint
