#pragma once

#include <functional>

#include "farpoint/thread_pool.h"
#include "model/features/training_set.h"
#include "model/memory/residual_gp.h"

namespace farpoint {

// The network's view of some rows.
class Examples {
 public:
  Examples(const v1::Model& model, const FastNetwork& network, const TrainingSet& set,
           const Indices& rows, ThreadPool& pool);
  Examples(const Examples&) = delete;

  // The first `count` rows, corrected by a memory without the row's own set, if there are `sets`.
  LabelledLatents First(size_t count, const ResidualGp* memory = nullptr,
                        const Indices& sets = {}) const;

  LabelledLatents labelled;

 private:
  void InShares(size_t rows, const std::function<void(size_t, size_t)>& work) const;

  Matrix inputs_;
  ThreadPool& pool_;
};

}  // namespace farpoint
