#include "server/core/engine.h"

#include <algorithm>

namespace farpoint::server {

namespace {

constexpr size_t kErrorBytes = 512;  // The most that decoding makes of a row's error.
constexpr size_t kNameCopies = 8;    // In the tables that match names.

// Roughly how many times more costly the options make a row. It is 1 unless they add columns.
size_t RowCost(const PredictOptions& options, size_t features) {
  const bool decides = options.sets || !options.costs.empty() || options.review_cost;
  const size_t decisions = decides + options.quantiles.size() + options.above.size();
  if (options.why != 0) return std::max<size_t>(32, features) + decisions;
  return (options.detail || options.explain != 0 || options.similar != 0 ? 8 : 1) + decisions;
}

}  // namespace

absl::Status Engine::Admit(const Query& query, const RequestSize& size, ReplyForm form,
                           Shares& shares) {
  const ServedModel& model = *query.model;
  if (query.options.similar > 0 && !limits_.similar) {
    return absl::PermissionDeniedError(
        "similar rows reveal training data, so a server gives them only with --allow-similar");
  }
  const size_t most = std::max<size_t>(limits_.rows / model.row_weight, 1);
  if (size.rows > most) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the request has ", size.rows, " rows, and the limit is ", most, "; send smaller batches"));
  }
  if (!shares.requests.Take(1)) return Busy(requests_.limit(), " requests in flight");
  if (size.rows > model.chunk_rows && !shares.rows.Take(size.rows * model.row_weight)) {
    return Busy(rows_.limit(), " rows in flight");
  }
  AnswerSize answer = model.plain_answer;
  if (RowCost(query.options, model.decoder.width()) > 1) {
    FARPOINT_ASSIGN_OR_RETURN(answer, AnswerSize::Of(*model.predictor, query.options));
  }
  // Decoding's errors exist before the answer does, so the two can share their memory.
  return shares.memory.Hold(size.rows * model.decoder.width() * sizeof(double) +
                            std::max(answer.Bytes(size.rows, form), size.rows * kErrorBytes) +
                            kNameCopies * size.name_bytes + kEchoCopies * size.echoed_bytes);
}

absl::StatusOr<Predictions> Engine::Predict(const Query& query,
                                            const CancellationCheck& cancelled) {
  const ServedModel& model = *query.model;
  const Predictor& predictor = *model.predictor;
  const Rows& rows = query.rows;
  const PredictOptions& options = query.options;
  const size_t cost = RowCost(options, rows.width);
  const size_t count = rows.size(), chunk = std::max<size_t>(model.chunk_rows / cost, 1);
  if (Budget::Share share(unscheduled_); count <= chunk && share.Take(1)) {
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
        status = cancelled();
        return !status.ok();
      });
  if (!finished) return status;
  return predictions;
}

}  // namespace farpoint::server
