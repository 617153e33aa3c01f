#include "train/refine/examples.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "model/likelihood/likelihood.h"
#include "model/predict/gaps.h"
#include "model/store/shapes.h"

namespace farpoint {

Examples::Examples(const v1::Model& model, const FastNetwork& network, const TrainingSet& set,
                   const Indices& rows, ThreadPool& pool)
    : inputs_(set.Inputs(rows)), pool_(pool) {
  labelled.y = set.Targets(rows);
  absl::flat_hash_set<size_t> units;
  for (const size_t row : rows) units.insert(set.folds().Unit(row));
  labelled.independence = static_cast<double>(units.size()) / std::max(1.0, 1.0 * rows.size());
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
      f.exposures[i] = set.Exposure(rows[i]);
      AddGapVariances(network, set.encoder(), model, set.data().inputs[rows[i]], i, f, nudges);
    }
  });
}

LabelledLatents Examples::First(size_t count, const ResidualGp* memory, const Indices& sets) const {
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

void Examples::InShares(size_t rows, const std::function<void(size_t, size_t)>& work) const {
  constexpr size_t kShare = 480;
  pool_.Run((rows + kShare - 1) / kShare, [&](size_t share) {
    const simd::FlushDenormals flush;
    work(share * kShare, std::min(rows, (share + 1) * kShare));
  });
}

}  // namespace farpoint
