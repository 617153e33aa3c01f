#pragma once

#include "farpoint/thread_pool.h"
#include "farpoint/v1/checkpoint.pb.h"
#include "model/features/training_set.h"
#include "model/likelihood/likelihood.h"
#include "train/optimise/gradient.h"

namespace farpoint {

// Adam on the ELBO from one starting point. All of its state is in a v1::TrainingRun, and its
// random numbers depend on the step alone, so a saved run goes on exactly as an unbroken one would.
class Optimiser {
 public:
  // All must outlive it. `validation` may have no rows. An empty `run` is started.
  Optimiser(v1::Model start, const TrainingSet& set, const Dataset& validation, ThreadPool& pool,
            v1::TrainingRun& run);

  // Whether the run can be one of this model.
  bool Fits() const;
  bool Ended() const { return run_.step() >= run_.end(); }

  // Takes one step. Returns whether it added a point to the curve.
  bool Step();
  // Scores the model as it is now, and keeps it if it is the best so far.
  void Validate();

  // The model at `run.kept`.
  absl::StatusOr<v1::Model> Best();

 private:
  using Numbers = google::protobuf::RepeatedField<double>;

  void Load(const Numbers& parameters);
  absl::StatusOr<v1::Model> ModelAt(const Numbers& parameters);
  // The part of a flat list that belongs to one parameter.
  Eigen::Map<Matrix> Within(double* flat, const Parameter& wanted) const;
  // The ELBO per row, or NaN if the step failed. Takes the natural step, and leaves Adam its
  // gradient.
  double Differentiate();
  // Returns whether every parameter is still finite.
  bool Update();
  bool TakeNaturalStep();
  double LearningRate() const;
  void FallBack();
  void DecayIfStalled();

  const v1::Model start_;
  const v1::TrainingOptions& options_;
  const Likelihood& likelihood_;
  const TrainingSet& set_;
  const Dataset& validation_;
  ThreadPool& pool_;
  v1::TrainingRun& run_;
  Network network_;
  const bool collapsed_;
  ShardedGradient gradient_;
};

}  // namespace farpoint
