#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "farpoint/status.h"
#include "farpoint/thread_pool.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

// A model made ready to answer. It is immutable and thread-safe. On one SIMD target, a row's answer
// is the same to the bit in any batch and on any thread.
class Predictor {
 public:
  static absl::StatusOr<std::shared_ptr<const Predictor>> Create(v1::Model model);
  static absl::StatusOr<std::shared_ptr<const Predictor>> Load(const std::string& path);
  ~Predictor();

  const v1::Model& model() const;
  const v1::Schema& schema() const { return model().schema(); }
  const v1::ModelSummary& summary() const;

  // Answers every row, on `pool` if there is one. A bad row gets an error of its own; only bad
  // options or a wrong width fail the call.
  absl::StatusOr<Predictions> Predict(const Rows& rows, const PredictOptions& options = {},
                                      ThreadPool* pool = nullptr) const;

  // Predict in two steps, for callers that schedule the work. Prepare checks the request and sizes
  // the answer; Fill answers rows [begin, end), and may run on disjoint ranges at once.
  absl::StatusOr<Predictions> Prepare(const Rows& rows, const PredictOptions& options) const;
  void Fill(const Rows& rows, size_t begin, size_t end, Predictions& predictions) const;

 private:
  struct Parts;
  explicit Predictor(std::unique_ptr<const Parts> parts);

  std::unique_ptr<const Parts> parts_;
};

}  // namespace farpoint
