#pragma once

#include <functional>
#include <utility>

#include "server/codec/inference_codec.h"
#include "server/codec/native_codec.h"
#include "server/codec/native_json.h"
#include "server/core/memory.h"
#include "server/core/observer.h"
#include "server/core/scheduler.h"
#include "server/options.h"

namespace farpoint::server {

// OK while the caller still waits for the answer, and afterwards why it does not.
using CancellationCheck = std::function<absl::Status()>;

// Takes a routed request of either protocol through the limits, its codec, the predictor and the
// observers. A small request is answered on its own thread at once, unless many others are; the
// rest are cut into chunks for the scheduler. Thread-safe.
class Engine {
 public:
  Engine(const Limits& limits, int threads, Observers observers)
      : limits_(limits),
        requests_(limits.requests_in_flight),
        rows_(limits.rows_in_flight),
        unscheduled_(4 * threads),
        scheduler_(threads),
        observers_(std::move(observers)) {}

  // On success, `memory` holds enough for the response and for its bytes.
  template <typename Request, typename Response>
  absl::Status Answer(const ModelHandle& model, const Request& request,
                      const CancellationCheck& cancelled, MemoryBudget::Share& memory,
                      Response& response) {
    const AnswerMetrics::InFlight in_flight(model->answers);
    const auto reply = [&](const Query& query, const Predictions& predictions) {
      FARPOINT_RETURN_IF_ERROR(Encode(request, query, predictions, response));
      for (const auto& observer : observers_) observer->Observe(query, predictions);
      return absl::OkStatus();
    };
    return Run(model, request, FormOf(request, response), cancelled, memory, reply);
  }

  // Decodes and predicts, and then calls `use` while the request still counts towards the limits.
  template <typename Request>
  absl::Status Run(const ModelHandle& model, const Request& request, ReplyForm form,
                   const CancellationCheck& cancelled, MemoryBudget::Share& memory,
                   absl::FunctionRef<absl::Status(const Query&, const Predictions&)> use) {
    Query query{model};
    FARPOINT_ASSIGN_OR_RETURN(query.options, OptionsOf(request));
    FARPOINT_ASSIGN_OR_RETURN(const RequestSize size, SizeOf(request, model->decoder));
    Shares shares{Budget::Share(requests_), Budget::Share(rows_), memory};
    FARPOINT_RETURN_IF_ERROR(Admit(query, size, form, shares));

    FARPOINT_ASSIGN_OR_RETURN(query.rows, Decode(request, model->decoder));
    query.sent = AsSent(request, model->decoder);
    FARPOINT_RETURN_IF_ERROR(ReadIds(request, query));
    FARPOINT_RETURN_IF_ERROR(memory.Hold(kEchoCopies * query.ids.bytes()));
    FARPOINT_ASSIGN_OR_RETURN(const Predictions predictions, Predict(query, cancelled));
    FARPOINT_RETURN_IF_ERROR(memory.Hold(ErrorBytes(predictions)));
    return use(query, predictions);
  }

 private:
  static constexpr size_t kEchoCopies = 3;  // In the query, the reply and its bytes.

  // What one request holds of each limit.
  struct Shares {
    Budget::Share requests, rows;
    MemoryBudget::Share& memory;
  };

  // Takes the shares of a query whose rows are yet to be decoded.
  absl::Status Admit(const Query& query, const RequestSize& size, ReplyForm form, Shares& shares);
  absl::StatusOr<Predictions> Predict(const Query& query, const CancellationCheck& cancelled);

  const Limits limits_;
  Budget requests_, rows_;
  // Small requests on their own threads. More would gain nothing, and each takes working memory.
  Budget unscheduled_;
  Scheduler scheduler_;
  const Observers observers_;
};

}  // namespace farpoint::server
