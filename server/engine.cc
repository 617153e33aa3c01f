#include "server/engine.h"

#include <algorithm>
#include <chrono>

#include "server/inference_codec.h"
#include "server/native_codec.h"

namespace farpoint::server {

absl::Status Busy(size_t limit, const char* what) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the server is at its limit of ", limit, " ", what, "; try again later"));
}

template <typename Request, typename Response>
absl::Status Engine::Answer(const ModelHandle& model, const Request& request, const Wanted& wanted,
                            Response& response) {
  const auto start = std::chrono::steady_clock::now();
  model->answers.BeginRequest();
  absl::Status status = AnswerWithinLimits(model, request, wanted, response);
  model->answers.EndRequest(std::chrono::steady_clock::now() - start);
  return status;
}

template absl::Status Engine::Answer(const ModelHandle&, const v1::PredictRequest&, const Wanted&,
                                     v1::PredictResponse&);
template absl::Status Engine::Answer(const ModelHandle&, const inference::ModelInferRequest&,
                                     const Wanted&, inference::ModelInferResponse&);

template <typename Request, typename Response>
absl::Status Engine::AnswerWithinLimits(const ModelHandle& model, const Request& request,
                                        const Wanted& wanted, Response& response) {
  const size_t rows = CountRows(request, model->decoder);
  const size_t most = std::max<size_t>(limits_.rows / model->row_weight, 1);
  if (rows > most) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the request has ", rows, " rows, and the limit is ", most, "; send smaller batches"));
  }
  const Budget::Share request_share(requests_, 1);
  if (!request_share.granted()) return Busy(limits_.requests_in_flight, "requests in flight");
  const Budget::Share rows_share(rows_, rows > model->chunk_rows ? rows * model->row_weight : 0);
  if (!rows_share.granted()) return Busy(limits_.rows_in_flight, "rows in flight");

  FARPOINT_ASSIGN_OR_RETURN(const Query query, Decode(request, model->decoder));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions predictions, Predict(*model, query, wanted));
  FARPOINT_RETURN_IF_ERROR(Encode(request, *model, predictions, response));
  model->answers.Record(predictions);
  flagged_->Offer(model, query.rows, predictions);
  return absl::OkStatus();
}

absl::StatusOr<Predictions> Engine::Predict(const ServedModel& model, const Query& query,
                                            const Wanted& wanted) {
  const Predictor& predictor = *model.predictor;
  // Roughly how many times dearer a row is with its detail or its explanation.
  const size_t cost = query.options.detail || query.options.explain > 0 ? 8 : 1;
  const size_t rows = query.rows.size(), chunk = std::max<size_t>(model.chunk_rows / cost, 1);
  if (rows <= chunk) {
    const Budget::Share share(at_once_, 1);
    if (share.granted()) return predictor.Predict(query.rows, query.options);
  }

  FARPOINT_ASSIGN_OR_RETURN(Predictions predictions, predictor.Prepare(query.rows, query.options));
  absl::Status status;
  const bool finished = scheduler_.Run(
      (rows + chunk - 1) / chunk,
      [&](size_t i) {
        predictor.Fill(query.rows, i * chunk, std::min(rows, (i + 1) * chunk), predictions);
      },
      [&] {
        status = wanted();
        return !status.ok();
      });
  if (!finished) return status;
  return predictions;
}

}  // namespace farpoint::server
