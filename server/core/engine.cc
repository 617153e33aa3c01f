#include "server/core/engine.h"

#include <algorithm>
#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "server/codec/inference_codec.h"
#include "server/codec/native_codec.h"

namespace farpoint::server {

namespace {

constexpr size_t kErrorBytes = 512;  // The most that decoding makes of a row's error.
constexpr size_t kNameCopies = 8;    // In the tables that match names.

ReplyForm FormOf(const v1::PredictRequest& request, const v1::PredictResponse& /*response*/) {
  return request.has_packed() ? ReplyForm::kColumns : ReplyForm::kMessages;
}
ReplyForm FormOf(const v1::PredictRequest& /*request*/, const JsonPredictions& /*response*/) {
  return ReplyForm::kJson;
}
ReplyForm FormOf(const inference::ModelInferRequest& /*request*/,
                 const inference::ModelInferResponse& /*response*/) {
  return ReplyForm::kColumns;
}

// Roughly how many times dearer the options make a row. It is 1 unless they add columns.
size_t RowCost(const PredictOptions& options, size_t features) {
  if (options.why != 0) return std::max<size_t>(32, features);
  return options.detail || options.explain != 0 || options.similar != 0 ? 8 : 1;
}

// The memory that a parsed request goes on to take, but for its rows' errors in the reply.
absl::StatusOr<size_t> WorkingBytes(const ServedModel& model, const Outline& outline,
                                    ReplyForm form) {
  AnswerSize answer = model.plain_answer;
  if (RowCost(outline.options, model.decoder.width()) > 1) {
    FARPOINT_ASSIGN_OR_RETURN(answer, AnswerSize::Of(*model.predictor, outline.options));
  }
  // Errors are first held in the room of the answer, which is not in use by then.
  return outline.rows * model.decoder.width() * sizeof(double) +
         std::max(answer.Bytes(outline.rows, form), outline.rows * kErrorBytes) +
         kNameCopies * outline.name_bytes + 2 * outline.echoed_bytes;
}

}  // namespace

template <typename Request, typename Response>
absl::Status Engine::Answer(const ModelHandle& model, const Request& request, const Wanted& wanted,
                            MemoryBudget::Share& memory, Response& response) {
  const auto start = std::chrono::steady_clock::now();
  model->answers.BeginRequest();
  const absl::Cleanup end = [&] {
    model->answers.EndRequest(std::chrono::steady_clock::now() - start);
  };
  return AnswerWithinLimits(model, request, wanted, memory, response);
}

template absl::Status Engine::Answer(const ModelHandle&, const v1::PredictRequest&, const Wanted&,
                                     MemoryBudget::Share&, v1::PredictResponse&);
template absl::Status Engine::Answer(const ModelHandle&, const v1::PredictRequest&, const Wanted&,
                                     MemoryBudget::Share&, JsonPredictions&);
template absl::Status Engine::Answer(const ModelHandle&, const inference::ModelInferRequest&,
                                     const Wanted&, MemoryBudget::Share&,
                                     inference::ModelInferResponse&);

template <typename Request, typename Response>
absl::Status Engine::AnswerWithinLimits(const ModelHandle& model, const Request& request,
                                        const Wanted& wanted, MemoryBudget::Share& memory,
                                        Response& response) {
  FARPOINT_ASSIGN_OR_RETURN(const Outline outline, OutlineOf(request, model->decoder));
  if (outline.options.similar > 0 && !limits_.similar) {
    return absl::PermissionDeniedError(
        "similar rows reveal training data, so a server gives them only with --allow-similar");
  }
  const size_t most = std::max<size_t>(limits_.rows / model->row_weight, 1);
  if (outline.rows > most) {
    return absl::ResourceExhaustedError(absl::StrCat("the request has ", outline.rows,
                                                     " rows, and the limit is ", most,
                                                     "; send smaller batches"));
  }
  Budget::Share request_share(requests_), rows_share(rows_);
  if (!request_share.Take(1)) return Busy(requests_.limit(), " requests in flight");
  if (outline.rows > model->chunk_rows && !rows_share.Take(outline.rows * model->row_weight)) {
    return Busy(rows_.limit(), " rows in flight");
  }
  FARPOINT_ASSIGN_OR_RETURN(const size_t bytes,
                            WorkingBytes(*model, outline, FormOf(request, response)));
  FARPOINT_RETURN_IF_ERROR(memory.Hold(bytes));

  FARPOINT_ASSIGN_OR_RETURN(const Rows rows, Decode(request, model->decoder));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions predictions,
                            Predict(*model, rows, outline.options, wanted));
  FARPOINT_RETURN_IF_ERROR(memory.Hold(ErrorBytes(predictions)));
  FARPOINT_RETURN_IF_ERROR(Encode(request, *model, predictions, response));
  model->answers.Record(predictions);
  model->answers.RecordColumns(rows, predictions);
  flagged_->Offer(model, rows, predictions);
  return absl::OkStatus();
}

absl::StatusOr<Predictions> Engine::Predict(const ServedModel& model, const Rows& rows,
                                            const PredictOptions& options, const Wanted& wanted) {
  const Predictor& predictor = *model.predictor;
  const size_t cost = RowCost(options, rows.width);
  const size_t count = rows.size(), chunk = std::max<size_t>(model.chunk_rows / cost, 1);
  if (Budget::Share share(at_once_); count <= chunk && share.Take(1)) {
    return predictor.Predict(rows, options);
  }

  FARPOINT_ASSIGN_OR_RETURN(Predictions predictions, predictor.Prepare(rows, options));
  absl::Status status;
  const bool finished = scheduler_.Run(
      (count + chunk - 1) / chunk,
      [&](size_t i) {
        predictor.Fill(rows, i * chunk, std::min(count, (i + 1) * chunk), predictions);
      },
      [&] {
        status = wanted();
        return !status.ok();
      });
  if (!finished) return status;
  return predictions;
}

}  // namespace farpoint::server
