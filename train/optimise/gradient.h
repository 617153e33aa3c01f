#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "farpoint/thread_pool.h"
#include "model/stages/network.h"

namespace farpoint {

// The gradient of a sum over the shards of a batch, each of which has a thread and a tape.
class ShardedGradient {
 public:
  // Both must outlive it.
  ShardedGradient(const Network& network, ThreadPool& pool, size_t shards);

  size_t shards() const { return sums_.size(); }
  size_t size() const { return sums_[0].size(); }
  // By the network's parameters, one after another.
  std::vector<double>& values() { return sums_[0]; }

  // Returns the sum of the shards' terms, or NaN if a tape failed. `seed` gives the inducing points
  // their draws. `meanwhile` runs once the posteriors' gradients are complete, and may use only
  // those.
  double Compute(absl::FunctionRef<Var(Tape& tape, size_t shard)> term, uint64_t seed,
                 absl::FunctionRef<void()> meanwhile);

 private:
  void Collect(const Tape& tape, std::vector<double>& sum) const;

  const Network& network_;
  ThreadPool& pool_;
  std::vector<std::vector<double>> sums_;  // One for each shard.
};

}  // namespace farpoint
