#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "farpoint/status.h"
#include "farpoint/v1/prediction.pb.h"
#include "inference/inference.pb.h"
#include "server/codec/native_json.h"
#include "server/core/budget.h"
#include "server/core/memory.h"
#include "server/core/query.h"
#include "server/core/scheduler.h"
#include "server/monitoring/flagged_sample.h"
#include "server/options.h"
#include "server/repository/served_model.h"

namespace farpoint::server {

// OK while the caller still wants the answer, and afterwards why not.
using Wanted = std::function<absl::Status()>;

// Takes a request of either protocol through the limits, the predictor and the metrics. A small
// request is answered on its own thread at once, unless many others are; the rest are cut into
// chunks for the scheduler. Thread-safe.
class Engine {
 public:
  Engine(const Limits& limits, int threads, std::unique_ptr<FlaggedSample> flagged)
      : limits_(limits),
        requests_(limits.requests_in_flight),
        rows_(limits.rows_in_flight),
        at_once_(4 * threads),
        scheduler_(threads),
        flagged_(std::move(flagged)) {}

  // For PredictRequest and ModelInferRequest, with their responses. On success, `memory` holds
  // enough for the response and for its bytes.
  template <typename Request, typename Response>
  absl::Status Answer(const ModelHandle& model, const Request& request, const Wanted& wanted,
                      MemoryBudget::Share& memory, Response& response);

 private:
  template <typename Request, typename Response>
  absl::Status AnswerWithinLimits(const ModelHandle& model, const Request& request,
                                  const Wanted& wanted, MemoryBudget::Share& memory,
                                  Response& response);
  absl::StatusOr<Predictions> Predict(const ServedModel& model, const Rows& rows,
                                      const PredictOptions& options, const Wanted& wanted);

  const Limits limits_;
  Budget requests_, rows_;
  // Small requests on their own threads. More would gain nothing, and each takes working memory.
  Budget at_once_;
  Scheduler scheduler_;
  std::unique_ptr<FlaggedSample> flagged_;
};

}  // namespace farpoint::server
