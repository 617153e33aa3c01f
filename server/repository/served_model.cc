#include "server/repository/served_model.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "model/store/shapes.h"

namespace farpoint::server {
namespace {

constexpr std::chrono::milliseconds kChunkTime{1};
constexpr size_t kTrialRows = 16, kMaxChunkRows = 1024;
constexpr size_t kValuesInARow = 64;

// The best of a few trials, since a busy machine only ever adds time. This warms the model too.
size_t ChunkRows(const Predictor& predictor, const Rows& trial) {
  using Stopwatch = std::chrono::steady_clock;
  Stopwatch::duration best = Stopwatch::duration::max();
  for (int i = 0; i < 3; ++i) {
    const Stopwatch::time_point start = Stopwatch::now();
    predictor.Predict(trial).IgnoreError();
    best = std::min(best, Stopwatch::now() - start + Stopwatch::duration(1));
  }
  const size_t rows = std::clamp<size_t>(kTrialRows * kChunkTime / best, 1, kMaxChunkRows);
  return rows < kTrialRows ? rows : rows - rows % kTrialRows;  // Whole SIMD vectors.
}

size_t RowWeight(const v1::Schema& schema) {
  return (std::max(RowWidth(schema), AnswerWidth(schema)) + kValuesInARow - 1) / kValuesInARow;
}

}  // namespace

ServedModel::ServedModel(std::string model_name, int64_t model_version,
                         std::shared_ptr<const Predictor> model_predictor)
    : name(std::move(model_name)),
      version(model_version),
      predictor(std::move(model_predictor)),
      decoder(predictor->schema(), /*allow_missing=*/true),
      chunk_rows(ChunkRows(*predictor, decoder.Blank(kTrialRows))),
      row_weight(RowWeight(predictor->schema())),
      plain_answer(AnswerSize::Of(*predictor, {}).value()),
      summary_bytes(predictor->summary().SpaceUsedLong()),
      requests(name, std::to_string(version)),
      answers(name, std::to_string(version), *predictor) {}

}  // namespace farpoint::server
