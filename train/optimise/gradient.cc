#include "train/optimise/gradient.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "farpoint/rows.h"

namespace farpoint {
namespace {

std::deque<Tape> Tapes(size_t count) {
  std::deque<Tape> tapes;
  while (tapes.size() < count) tapes.emplace_back(Tape::Mode::kTraining);
  return tapes;
}

}  // namespace

ShardedGradient::ShardedGradient(const Network& network, ThreadPool& pool, size_t shards)
    : network_(network), pool_(pool) {
  size_t size = 0;
  for (const Parameter* parameter : network.parameters()) size += parameter->raw.size();
  sums_.assign(shards, std::vector<double>(size));
}

void ShardedGradient::Collect(const Tape& tape, std::vector<double>& sum) const {
  double* next = sum.data();
  for (const Parameter* parameter : network_.parameters()) {
    tape.AddGradient(*parameter, next);
    next += parameter->raw.size();
  }
}

// K_uu is the same for all shards, so each layer's is factored once, on a tape that they borrow
// from.
double ShardedGradient::Compute(absl::FunctionRef<Var(Tape&, size_t)> term, uint64_t seed,
                                absl::FunctionRef<void()> meanwhile) {
  const auto run = [&](size_t count, absl::FunctionRef<void(size_t)> task) {
    pool_.Run(count, [&](size_t i) {
      const simd::FlushDenormals flush;
      task(i);
    });
  };
  std::deque<Tape> priors = Tapes(shards() > 1 ? network_.layers().size() : 0),
                   tapes = Tapes(shards());
  run(priors.size(), [&](size_t layer) {
    Random random(seed, layer);
    network_.layers()[layer]->PriorOn(priors[layer], Draws(random));
  });

  std::vector<double> terms(shards());
  run(shards(), [&](size_t shard) {
    Tape& tape = tapes[shard];
    for (const Tape& prior : priors) tape.Borrow(prior);
    const Var result = term(tape, shard);
    terms[shard] = tape.status().ok() ? result.scalar() : kMissing;
    tape.Backpropagate(result);
    std::ranges::fill(sums_[shard], 0);
    Collect(tape, sums_[shard]);
  });

  run(1 + priors.size(), [&](size_t task) {
    if (task > 0) return priors[task - 1].Backpropagate(tapes);
    const auto array = [&](size_t i) {
      return Eigen::ArrayXd::Map(sums_[i].data(), std::ssize(sums_[i]));
    };
    for (size_t shard = 1; shard < shards(); ++shard) array(0) += array(shard);
    meanwhile();
  });
  for (const Tape& prior : priors) Collect(prior, values());
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

}  // namespace farpoint
