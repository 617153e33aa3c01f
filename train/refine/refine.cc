#include "train/refine/refine.h"

#include <algorithm>
#include <cmath>

#include "data/table/text.h"
#include "farpoint/predictor.h"
#include "model/gp/tensors.h"
#include "model/likelihood/likelihood.h"
#include "model/memory/fit.h"
#include "model/store/shapes.h"
#include "train/family.h"
#include "train/refine/examples.h"

namespace farpoint {
namespace {

// The values of a memory: by default, and at most, so that its file can still be served.
constexpr size_t kMostValues = size_t{1} << 22, kMostAskedValues = size_t{1} << 25;
// Fewer could not fit its weights, of which each input and output has one.
constexpr size_t kLeastRows = 50, kLeastRowsPerOutput = 10;
// More rows, or more outputs in all, would add little to the likelihood's fit.
constexpr size_t kRowsForNoise = 20'000, kOutputsForNoise = size_t{1} << 19;

// For each of `rows`, the block of those that a new row could not have as neighbours.
Indices BlocksOf(const TrainingSet& set, Indices rows) {
  constexpr size_t kStretches = 8;
  const auto [first, last] = std::ranges::minmax(rows);
  const Indices ends = {first, last};
  for (size_t& row : rows) row = set.folds().Block(row, ends, kStretches);
  return rows;
}

// A model with or without a memory, and the rows as it answers them.
struct Candidate {
  v1::Model& model;
  LabelledLatents training, validation;
  std::string refinement;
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
  const bool forecast = job.forward() && GaussianTargets(model.schema()) > 0;
  const bool validated = !job.split.validation.empty() && !forecast;
  const size_t outputs = OutputCount(model.schema()), width = InputCount(model) + 2 * outputs;
  const size_t most = job.options.memory
                          ? std::min<size_t>(*job.options.memory, kMostAskedValues / width)
                          : std::min<size_t>(kDefaultMemoryRows, kMostValues / width);
  const bool remembers = std::min(most, set.rows().size()) >=
                         std::max({kLeastRows, width, kLeastRowsPerOutput * outputs});
  if (job.options.plain || model.schema().has_image() ||
      !(validated || job.forward() || (job.options.memory && remembers))) {
    return model.schema().has_image() ? kMissing : MeanLogDensity(model, job.validation, pool);
  }
  const simd::FlushDenormals flush;
  const Likelihood& likelihood = LikelihoodOf(model.schema());
  FARPOINT_ASSIGN_OR_RETURN(const FastNetwork network, FastNetwork::Create(model));
  // The memory holds the first `most` of these rows. A small one must not starve the noise's fit.
  const size_t for_noise =
      std::min({kRowsForNoise, kMostValues / width, kOutputsForNoise / outputs});
  const Indices rows = ResampleByWeight(
      ChooseRows(job, set, std::max(remembers ? most : 0, for_noise)), job.data.targets);
  const Examples training(model, network, set, rows, pool);
  const TrainingSet held_out(job.data, job.split.validation, model.scaling());
  const Examples validation(model, network, held_out,
                            ResampleByWeight(held_out.rows(), job.data.targets), pool);
  FARPOINT_ASSIGN_OR_RETURN(const double of_network, MeanLogDensity(model, job.validation, pool));

  // Without held-out rows, the training rows stand in, each predicted from the others.
  std::vector<Candidate> candidates;
  const auto propose = [&](v1::Model& candidate, const ResidualGp* memory, const Indices& sets) {
    const LabelledLatents seen = training.First(kRowsForNoise, memory, sets);
    candidates.push_back({candidate, seen, validated ? validation.First(SIZE_MAX, memory) : seen});
  };
  propose(model, nullptr, {});
  v1::Model remembering = model;
  if (remembers) {
    const Indices sets = BlocksOf(set, rows);
    Random random(job.options.seed, 3);
    const LabelledLatents held = training.First(most);
    *remembering.mutable_memory() = FitResidualGp(
        held.latents, likelihood.Residuals(held), std::span(sets).first(held.y.rows()),
        likelihood.traits().conjugate ? ResidualLoss::kStudentT : ResidualLoss::kSquaredError,
        random, pool);
    const ResidualGp memory(remembering.memory());
    propose(remembering, &memory, sets);
  }
  pool.Run(candidates.size(), [&](size_t k) {
    const simd::FlushDenormals flush_here;
    Candidate& one = candidates[k];
    one.refinement = likelihood.Refine(one.training, one.validation, one.model);
  });

  FARPOINT_ASSIGN_OR_RETURN(const double refined, MeanLogDensity(model, job.validation, pool));
  // A gain is shown only where it is the reason for the choice.
  const auto reason = [&](double gain) { return validated ? gain : kMissing; };
  for (Candidate& one : candidates)
    RecordChoice("likelihood", one.refinement, reason(refined - of_network), one.model);
  if (!remembers) return refined;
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
    const Examples more(model, network, held_out, ResampleByWeight(joining, job.data.targets),
                        pool);
    Remember(more.labelled.latents, likelihood.Residuals(more.labelled),
             *remembering.mutable_memory());
  }
  model = std::move(remembering);
  RecordChoice("memory", Count(model.memory().points().rows(), "row"), reason(gain), model);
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
