#include "train/optimise/optimiser.h"

#include <algorithm>
#include <cmath>

#include "model/gp/posterior.h"
#include "model/simd/adam.h"
#include "train/optimise/objective.h"
#include "train/optimise/validation.h"

namespace farpoint {
namespace {

constexpr int kMostDivergences = 5;

// Each shard packs the posteriors for itself, which pays only if it has enough of the batch.
size_t Shards(const v1::Model& model) {
  const v1::TrainingOptions& options = model.training().options();
  if (options.bound() == v1::BOUND_COLLAPSED) return 1;
  const int least_rows = model.stages(0).has_convolutional() ? 4 : 64;
  return std::clamp(options.batch() / least_rows, 1, options.threads());
}

// Often at first, when a small table is quick to overfit. But once there is a model to keep, the
// steps between two validations see at least twice the rows that one scores.
bool IsValidated(int64_t step, int64_t batch, int64_t held_out) {
  constexpr int64_t kFirst = 50;
  const int64_t usual = step <= 1000 ? kFirst : step <= 4000 ? 100 : 250;
  return step == kFirst || step % (usual * (1 + 2 * held_out / (usual * batch))) == 0;
}

}  // namespace

Optimiser::Optimiser(v1::Model start, const TrainingSet& set, const Dataset& validation,
                     ThreadPool& pool, v1::TrainingRun& run)
    : start_(std::move(start)),
      options_(start_.training().options()),
      likelihood_(LikelihoodOf(start_.schema())),
      set_(set),
      validation_(validation),
      pool_(pool),
      run_(run),
      network_(start_),
      collapsed_(options_.bound() == v1::BOUND_COLLAPSED),
      gradient_(network_, pool, Shards(start_)) {
  Numbers parameters;
  for (Parameter* parameter : network_.parameters()) {
    parameters.Add(parameter->raw.data(), parameter->raw.data() + parameter->raw.size());
  }
  if (!run_.parameters().empty()) return;
  *run_.mutable_parameters() = *run_.mutable_average() = *run_.mutable_best() = parameters;
  run_.mutable_first_moment()->Resize(parameters.size(), 0);
  run_.mutable_second_moment()->Resize(parameters.size(), 0);
  run_.set_end(options_.steps());
  run_.set_cooling_from(options_.steps() / 2);
}

bool Optimiser::Fits() const {
  const auto lists = {&run_.parameters(), &run_.average(), &run_.best(), &run_.first_moment(),
                      &run_.second_moment()};
  return run_.step() >= 0 && run_.cooling_from() >= 0 && run_.end() <= options_.steps() &&
         std::ranges::all_of(lists, [&](auto* list) { return list->size() == gradient_.size(); });
}

void Optimiser::Load(const Numbers& parameters) {
  const double* next = parameters.data();
  for (Parameter* parameter : network_.parameters()) {
    std::copy_n(next, parameter->raw.size(), parameter->raw.data());
    next += parameter->raw.size();
  }
}

absl::StatusOr<v1::Model> Optimiser::ModelAt(const Numbers& parameters) {
  Load(parameters);
  if (collapsed_) {
    FARPOINT_RETURN_IF_ERROR(SetOptimalPosterior(network_, set_.Inputs(set_.rows()),
                                                 set_.Targets(set_.rows()), start_.samples()));
  }
  v1::Model model = start_;
  network_.Store(model);
  return model;
}

absl::StatusOr<v1::Model> Optimiser::Best() {
  FARPOINT_ASSIGN_OR_RETURN(v1::Model model, ModelAt(run_.best()));
  FARPOINT_RETURN_IF_ERROR(TuneAndScore(model, validation_, pool_).status());
  return model;
}

Eigen::Map<Matrix> Optimiser::Within(double* flat, const Parameter& wanted) const {
  for (auto next = network_.parameters().begin(); *next != &wanted; ++next) {
    flat += (*next)->raw.size();
  }
  return {flat, wanted.raw.rows(), wanted.raw.cols()};
}

double Optimiser::Differentiate() {
  Load(run_.parameters());
  const size_t shards = gradient_.shards(), total = set_.rows().size();
  const uint64_t stream = (run_.step() + 1) * (shards + 1);
  Random chooser(options_.seed(), stream);
  const Indices batch = set_.Choose(options_.batch(), chooser);
  const auto share_of_elbo = [&](Tape& tape, size_t shard) {
    const size_t first = batch.size() * shard / shards, end = batch.size() * (shard + 1) / shards;
    const std::span<const size_t> rows(&batch[first], end - first);
    Random random(options_.seed(), stream + shard + 1);
    const Var x = tape.Constant(set_.Inputs(rows));
    const Matrix y = set_.Targets(rows);
    return 1.0 / static_cast<double>(shards * total) *
           (collapsed_ ? CollapsedElbo(network_, x, y, Draws(random))
                       : MinibatchElbo(network_, likelihood_, x, y, set_.Weights(rows), total,
                                       Draws(random)));
  };
  bool moved = true;
  const double elbo = gradient_.Compute(share_of_elbo, chooser.Below(SIZE_MAX), [&] {
    if (!collapsed_ && likelihood_.traits().conjugate) moved = TakeNaturalStep();
  });
  // The paper's warm-up: with the noise free from the start, it explains everything.
  if (collapsed_ && run_.step() < options_.steps() / 5)
    Within(gradient_.values().data(), network_.noise_variance()).setZero();
  return moved ? elbo : kMissing;
}

double Optimiser::LearningRate() const {
  const double left = static_cast<double>(run_.end() - run_.step()) /
                      static_cast<double>(run_.end() - run_.cooling_from());
  return options_.learning_rate() * std::min(1.0, left) * std::pow(0.2, run_.divergences_size());
}

// Adam is slow to fit a regression layer's posterior, whose curvature spans many orders of
// magnitude. This step takes its place, and leaves Adam no gradient there.
bool Optimiser::TakeNaturalStep() {
  constexpr double kNaturalRate = 0.1;
  const Layer& last = network_.last_layer();
  double *gradient = gradient_.values().data(),
         *parameters = run_.mutable_parameters()->mutable_data();
  const double rows = static_cast<double>(set_.rows().size());
  const absl::StatusOr<Posterior> moved =
      NaturalStep({last.q_mu.raw, last.q_sqrt.raw},
                  {rows * Within(gradient, last.q_mu), rows * Within(gradient, last.q_sqrt)},
                  kNaturalRate * LearningRate() / options_.learning_rate());
  if (!moved.ok()) return false;
  Within(parameters, last.q_mu) = moved->q_mu;
  Within(parameters, last.q_sqrt) = moved->q_sqrt;
  Within(gradient, last.q_mu).setZero();
  Within(gradient, last.q_sqrt).setZero();
  return true;
}

bool Optimiser::Update() {
  const int64_t fresh_from = run_.divergences().empty() ? 0 : *run_.divergences().rbegin();
  const int64_t age = run_.step() - fresh_from + 1;
  const simd::AdamStep step{
      .age = age,
      .learning_rate = LearningRate(),
      // The average spans about the last twentieth of the run, up to 100 steps.
      .averaging = 1 / (1 + std::min(age / 20.0, 100.0))};
  const simd::FlushDenormals flush;
  return simd::Ascend(
      step, gradient_.values(),
      {run_.mutable_parameters()->mutable_data(), run_.mutable_average()->mutable_data(),
       run_.mutable_first_moment()->mutable_data(), run_.mutable_second_moment()->mutable_data()});
}

bool Optimiser::Step() {
  const double elbo = Differentiate();
  const bool sound = std::isfinite(elbo) && Update();
  run_.set_step(run_.step() + 1);
  if (!sound) {
    FallBack();
    return false;
  }
  run_.set_elbo_sum(run_.elbo_sum() + elbo);
  run_.set_elbo_count(run_.elbo_count() + 1);
  if (!IsValidated(run_.step(), options_.batch(), validation_.inputs.size()) && !Ended())
    return false;
  Validate();
  DecayIfStalled();
  return true;
}

void Optimiser::Validate() {
  constexpr double kRuinous = -1e4;  // Per row and target; an untrained model has about -10.
  if (run_.elbo_count() == 0) return;
  v1::CurvePoint point;
  point.set_step(run_.step());
  point.set_elbo(run_.elbo_sum() / static_cast<double>(run_.elbo_count()));
  run_.clear_elbo_sum();
  run_.clear_elbo_count();

  absl::StatusOr<v1::Model> model = ModelAt(run_.average());
  if (!model.ok() || point.elbo() < kRuinous * start_.schema().targets_size()) return FallBack();
  const absl::StatusOr<double> score = TuneAndScore(*model, validation_, pool_);
  if (!score.ok()) return FallBack();
  if (!std::isnan(*score)) point.set_held_out_log_likelihood(*score);
  *run_.add_curve() = point;
  // Without held-out rows both scores are 0, and the latest point is kept.
  if (!run_.has_kept() ||
      point.held_out_log_likelihood() >= run_.kept().held_out_log_likelihood()) {
    *run_.mutable_kept() = point;
    *run_.mutable_best() = run_.average();
  }
}

// Goes on from the last good state, with a fifth of the learning rate.
void Optimiser::FallBack() {
  run_.add_divergences(run_.step());
  *run_.mutable_parameters() = *run_.mutable_average() = run_.best();
  std::ranges::fill(*run_.mutable_first_moment(), 0);
  std::ranges::fill(*run_.mutable_second_moment(), 0);
  run_.clear_elbo_sum();
  run_.clear_elbo_count();
  if (run_.divergences_size() >= kMostDivergences) run_.set_end(run_.step());
}

// A run has stalled when its second half has gained nothing to speak of on held-out rows. Where a
// memory is to follow, that takes more: it makes up the network's last small gains by itself. With
// many held-out rows to tell by, it is judged sooner.
void Optimiser::DecayIfStalled() {
  const bool remembers = options_.memory() > 0;
  // Errors forward in time stop falling early, and are too unsteady to show a small gain.
  const int64_t least_steps = start_.schema().in_time_order() && remembers    ? 400
                              : remembers && validation_.inputs.size() >= 500 ? 1000
                                                                              : 1500;
  const double least_gain = remembers ? 0.05 : 0.002;
  const int64_t step = run_.step();
  if (!options_.early_stopping() || !run_.kept().has_held_out_log_likelihood() ||
      step < least_steps || step >= run_.cooling_from()) {
    return;
  }
  const bool stalled = std::ranges::any_of(run_.curve(), [&](const v1::CurvePoint& point) {
    return point.step() <= step / 2 &&
           point.held_out_log_likelihood() > run_.kept().held_out_log_likelihood() - least_gain;
  });
  if (!stalled) return;
  run_.set_cooling_from(step);
  run_.set_end(std::min(run_.end(), step + step / 3));
}

}  // namespace farpoint
