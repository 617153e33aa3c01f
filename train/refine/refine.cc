#include "train/refine/refine.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "data/table/text.h"
#include "farpoint/predictor.h"
#include "model/gp/tensors.h"
#include "model/likelihood/likelihood.h"
#include "model/memory/fit.h"
#include "model/predict/gaps.h"
#include "model/store/shapes.h"
#include "train/family.h"

namespace farpoint {
namespace {

// The values of a memory: by default, and at most, so that its file can still be served.
constexpr size_t kMostValues = size_t{1} << 22, kMostAskedValues = size_t{1} << 25;
constexpr size_t kLeastRows = 50;         // Fewer could not fit its weights.
constexpr size_t kRowsForNoise = 20'000;  // More would add little to the likelihood's fit.

// For each of `rows`, the block of those that a new row could not have as neighbours.
Indices BlocksOf(const TrainingSet& set, Indices rows) {
  constexpr size_t kStretches = 8;
  const auto [first, last] = std::ranges::minmax(rows);
  const Indices ends = {first, last};
  for (size_t& row : rows) row = set.folds().Block(row, ends, kStretches);
  return rows;
}

// The network's view of some rows.
class Examples {
 public:
  Examples(const v1::Model& model, const FastNetwork& network, const TrainingSet& set,
           const Indices& rows, ThreadPool& pool)
      : inputs_(set.Inputs(rows)), pool_(pool) {
    labelled.y = set.Targets(rows);
    Latents& f = labelled.latents;
    f.Reset(ViewOf(inputs_), OutputCount(model.schema()));
    InShares(rows.size(), [&](size_t begin, size_t end) {
      FastNetwork::Scratch scratch;
      simd::Buffer<double> buffer;
      for (size_t first = begin; first < end; first += network.tile_rows()) {
        const size_t count = std::min(network.tile_rows(), end - first);
        const FastMoments& last = network.Forward(f.inputs.Rows(first, count), scratch).back();
        for (size_t i = 0; i < count; ++i) {
          LikelihoodOf(model.schema()).Summarise(last, i, first + i, f, buffer);
        }
      }
      RelevanceScratch nudges;
      for (size_t i = begin; i < end; ++i) {
        for (int t = 0; t < model.scaling().levels_size(); ++t)
          labelled.y(i, t) += f.levels[i * f.outputs + t] = set.Level(rows[i], t);
        AddGapVariances(network, set.encoder(), model, set.data().inputs[rows[i]], i, f, nudges);
      }
    });
  }
  Examples(const Examples&) = delete;

  // The first `count` rows, corrected by a memory without the row's own set, if there are `sets`.
  LabelledLatents First(size_t count, const ResidualGp* memory = nullptr,
                        const Indices& sets = {}) const {
    LabelledLatents some = labelled;
    count = std::min<size_t>(count, inputs_.rows());
    some.latents.inputs.rows = count;
    some.y = labelled.y.topRows(count);
    InShares(memory == nullptr ? 0 : count, [&](size_t begin, size_t end) {
      LocalGp gp;
      for (size_t row = begin; row < end; ++row) {
        memory->Correct(some.latents, row, gp, {sets, sets.empty() ? 0 : sets[row]});
      }
    });
    return some;
  }

  LabelledLatents labelled;

 private:
  void InShares(size_t rows, const std::function<void(size_t, size_t)>& work) const {
    constexpr size_t kShare = 480;
    pool_.Run((rows + kShare - 1) / kShare, [&](size_t share) {
      const simd::FlushDenormals flush;
      work(share * kShare, std::min(rows, (share + 1) * kShare));
    });
  }

  Matrix inputs_;
  ThreadPool& pool_;
};

}  // namespace

absl::StatusOr<double> MeanLogDensity(const v1::Model& model, const Dataset& rows,
                                      ThreadPool& pool) {
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers, predictor->Predict(rows.inputs, {}, &pool));
  return Score(model.schema(), answers, rows.targets).log_likelihood;
}

absl::StatusOr<double> Refine(const Prepared& job, const TrainingSet& set, ThreadPool& pool,
                              v1::Model& model) {
  // A series' errors forward in time are allowed for afterwards, by its forecast.
  const bool forecast = job.forward() && NumericTargets(model.schema()) > 0;
  const bool validated = !job.split.validation.empty() && !forecast;
  const size_t width = InputCount(model) + 2 * OutputCount(model.schema());
  const size_t most = job.options.memory
                          ? std::min<size_t>(*job.options.memory, kMostAskedValues / width)
                          : std::min<size_t>(kDefaultMemoryRows, kMostValues / width);
  const bool remembers = std::min(most, set.rows().size()) >= kLeastRows;
  if (job.options.plain || model.schema().has_image() ||
      !(validated || job.forward() || (job.options.memory && remembers))) {
    return model.schema().has_image() ? kMissing : MeanLogDensity(model, job.validation, pool);
  }
  const simd::FlushDenormals flush;
  const Likelihood& likelihood = LikelihoodOf(model.schema());
  FARPOINT_ASSIGN_OR_RETURN(const FastNetwork network, FastNetwork::Create(model));
  // The memory holds the first `most` of these rows. A small one must not starve the noise's fit.
  const Indices rows =
      ChooseRows(job, set, std::max(most, std::min(kRowsForNoise, kMostValues / width)));
  const Examples training(model, network, set, rows, pool);
  const TrainingSet held_out(job.data, job.split.validation, model.scaling());
  const Examples validation(model, network, held_out, held_out.rows(), pool);
  // Without held-out rows, the training rows stand in, each predicted from the others.
  const auto refine = [&](v1::Model& candidate, const ResidualGp* memory, const Indices& sets) {
    const LabelledLatents seen = training.First(kRowsForNoise, memory, sets);
    return likelihood.Refine(seen, validated ? validation.First(SIZE_MAX, memory) : seen,
                             candidate);
  };

  FARPOINT_ASSIGN_OR_RETURN(const double of_network, MeanLogDensity(model, job.validation, pool));
  const std::string refinement = refine(model, nullptr, {});
  FARPOINT_ASSIGN_OR_RETURN(const double refined, MeanLogDensity(model, job.validation, pool));
  RecordChoice("likelihood", refinement, refined - of_network, model);
  if (!remembers) return refined;

  const Indices sets = BlocksOf(set, rows);
  Random random(job.options.seed, 3);
  v1::Model remembering = model;
  const LabelledLatents held = training.First(most);
  *remembering.mutable_memory() = FitResidualGp(
      held.latents, likelihood.Residuals(held), std::span(sets).first(held.y.rows()),
      likelihood.traits().conjugate ? ResidualLoss::kStudentT : ResidualLoss::kSquaredError, random,
      pool);
  const ResidualGp memory(remembering.memory());
  refine(remembering, &memory, sets);
  FARPOINT_ASSIGN_OR_RETURN(const double with_memory,
                            MeanLogDensity(remembering, job.validation, pool));
  const double gain = with_memory - refined;
  // Its own constants were fitted on the validation rows, which is worth about a nat in all.
  if (validated && !(gain * job.split.validation.size() > 1)) {
    RecordChoice("memory", "none", gain, model);
    return refined;
  }

  // The validation rows have done their work, so they join, unless they also calibrate.
  const Indices joining =
      job.forward() ? Indices() : Without(job.split.validation, job.split.calibration);
  if (!joining.empty() && rows.size() + joining.size() <= most) {
    const Examples more(model, network, held_out, joining, pool);
    Remember(more.labelled.latents, likelihood.Residuals(more.labelled),
             *remembering.mutable_memory());
  }
  model = std::move(remembering);
  RecordChoice("memory", Count(model.memory().points().rows(), "row"), gain, model);
  return with_memory;
}

Indices ChooseRows(const Prepared& job, const TrainingSet& set, size_t count) {
  Random random(job.options.seed, 2);
  if (!set.folds().in_time_order()) return set.Choose(count, random);
  Indices rows(set.rows().end() - std::min(count, set.rows().size()), set.rows().end());
  random.Shuffle(rows);
  return rows;
}

}  // namespace farpoint
