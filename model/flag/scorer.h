// A view is one way in which a row can be unfamiliar. No one view wins on all data, so the flag
// asks several. flag.proto gives each one's formula.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "farpoint/rows.h"
#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/features/encoder.h"
#include "model/simd/kernels.h"
#include "model/simd/point_set.h"

namespace farpoint {

// Where a row's features lie among a view's inputs. What it refers to must outlive it.
struct Layout {
  Layout(const v1::Schema& of, const v1::Scaling& by);

  const v1::Schema& schema;
  const v1::Scaling& scaling;
  const Encoder encoder;
  std::vector<int> numbers;  // The features that are numbers and have an input.
  // Only for fitting: the variance by which each input of a series may yet wander, or none.
  std::vector<double> slack;

  double SlackOf(size_t input) const { return slack.empty() ? 0 : slack[input]; }
};

// N rows, as Rows holds them and as a view's D inputs.
struct ScorerRows {
  simd::View<const double> values, inputs;
};

// What a view holds against one feature of a row.
struct Attribution {
  double gain = 0;             // How far the view's score would fall if the feature were free.
  double expected = kMissing;  // Where it would then go: an input, or a category's index.
  double trust = 1;            // In that value, where 1 is for the mean of five neighbours.
};

struct ScorerScratch {
  simd::Buffer<double> prepared, reduced, embedded, kernel, whitened, norms, basis;
  simd::Buffer<float> narrow, distances, along;
  simd::Buffer<simd::Neighbour> nearest;
  std::vector<double> layer_variances;  // Each row's h, left by a view that has a support layer.
};

// Immutable and thread-safe.
class Scorer {
 public:
  virtual ~Scorer() = default;

  // One score for each row; the higher, the stranger. It is -infinity if there is nothing to see.
  virtual void Score(const ScorerRows& rows, std::span<double> scores,
                     ScorerScratch& scratch) const = 0;

  // For one row, fills in the attributions of the features that the view looks at.
  virtual void Blame(const ScorerRows& row, std::span<Attribution> attributions,
                     ScorerScratch& scratch) const = 0;
};

using StoredScorers = google::protobuf::RepeatedPtrField<v1::View>;

// `stored` is one of `all`. The arguments must outlive the view.
absl::StatusOr<std::unique_ptr<const Scorer>> MakeScorer(const v1::View& stored,
                                                         const StoredScorers& all,
                                                         const Layout& layout);

// The total of one column of evidence; 0 if no scorer has anything to say.
double LogSumExp(simd::View<const double> evidence, size_t column);

// `inputs` under Views.warps, written to `warped`.
void Warp(const v1::Views& views, simd::View<const double> inputs, simd::View<double> warped);

}  // namespace farpoint
