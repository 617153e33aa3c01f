#include "train/learn/select.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "model/explain/similar.h"
#include "model/features/encoder.h"
#include "model/gp/random.h"
#include "model/gp/tensors.h"
#include "train/learn/cover.h"

namespace farpoint {
namespace {

struct PoolRow {
  double priority, weight;
  bool flagged;
  size_t place;
  std::vector<double> values;
  Cells kept;
};

// What the row's label could teach, from about 0 to 2: how unfamiliar it is, and how unsure its
// prediction is of anything but noise.
double Ignorance(const Predictions& answers, size_t row) {
  constexpr double kLeast = 0.02, kUnfamiliar = 0.02;
  const double p = answers.ood_p_value[row];
  double ignorance = kLeast + (std::isnan(p) ? 0 : std::min(1.0, kUnfamiliar / p));
  if (!answers.probabilities.empty()) {
    const size_t classes = answers.probabilities.size() / answers.rows;
    ignorance += 1 - answers.probabilities[row * classes + answers.predicted_class[row]];
  } else if (!answers.mean.empty()) {
    const size_t i = row * (answers.mean.size() / answers.rows);
    ignorance += 1 - answers.variance_noise[i] / std::max(answers.variance[i], 1e-300);
  }
  return ignorance;
}

// A priority sample (Duffield, Lund and Thorup, 2007). It favours rows of high weight, and with
// each raised to `threshold` they stand for the whole pool without bias.
class PoolSample {
 public:
  explicit PoolSample(size_t room) : room_(room) {}

  void Offer(const Batch& batch, const Predictions& answers, size_t row, size_t place) {
    const double weight = Ignorance(answers, row), priority = weight / (1 - random_.Uniform());
    if (priority <= threshold) return;
    const std::span<const double> values = batch.inputs[row];
    PoolRow& added = rows.emplace_back(
        PoolRow{priority, weight, answers.is_ood[row] == 1, place, {values.begin(), values.end()}});
    const size_t cells = batch.kept.size() / answers.rows;
    for (size_t i = row * cells; i < (row + 1) * cells; ++i) {
      added.kept.Add(batch.kept[i], batch.kept.literal(i));
    }
    std::ranges::push_heap(rows, std::greater(), &PoolRow::priority);
    if (rows.size() <= room_) return;
    std::ranges::pop_heap(rows, std::greater(), &PoolRow::priority);
    threshold = rows.back().priority;
    rows.pop_back();
  }

  std::vector<PoolRow> rows;
  double threshold = 0;

 private:
  size_t room_;
  Random random_{0};
};

// A row as the model's inputs, and one more that is left for its flag.
template <typename Values>
Matrix Points(const Encoder& encoder, size_t count, const Values& values) {
  Matrix points = Matrix::Zero(count, encoder.inputs() + 1);
  for (size_t i = 0; i < count; ++i) {
    encoder.Encode(values(i), RowOf(Into(points), i).first(encoder.inputs()));
  }
  return points;
}

Indices Choose(const v1::Model& model, const PoolSample& sample, size_t count) {
  constexpr size_t kMostKnown = 8192;
  const Encoder encoder(model.schema(), model.scaling());
  const simd::View<const double> kept = ViewOf(model.kept_rows().inputs());
  const size_t known = std::min(kept.rows, kMostKnown);
  CoverProblem problem{
      Points(encoder, known, [&](size_t i) { return RowOf(kept, i * kept.rows / known); }),
      Points(encoder, sample.rows.size(),
             [&](size_t i) { return std::span(sample.rows[i].values); })};
  for (const PoolRow& row : sample.rows) {
    problem.weights.push_back(std::max(row.weight, sample.threshold));
    problem.flagged.push_back(row.flagged);
  }
  return Cover(std::move(problem), count);
}

}  // namespace

absl::StatusOr<Selected> Select(const Predictor& predictor, RowReader& reader, size_t count,
                                ThreadPool& pool) {
  constexpr size_t kLeastRoom = 4096, kBatchValues = 1 << 19;
  if (count < 1 || count > kMostSelected) {
    return Invalid("the number of rows to select lies between 1 and ", kMostSelected);
  }
  FARPOINT_RETURN_IF_ERROR(CheckKeptRows(predictor.model(), "select"));
  Selected selected;
  PoolSample sample(std::max(kLeastRoom, 2 * count));
  const size_t batch_rows = std::min(kLeastRoom, kBatchValues / RowWidth(predictor.schema()));
  while (true) {
    Batch batch;
    FARPOINT_RETURN_IF_ERROR(reader.Read(batch_rows, batch));
    if (batch.inputs.size() == 0) break;
    FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                              predictor.Predict(batch.inputs, {.allow_missing = true}, &pool));
    for (size_t i = 0; i < answers.rows; ++i, ++selected.pool_rows) {
      if (answers.error[i].empty()) {
        sample.Offer(batch, answers, i, selected.pool_rows);
      } else if (selected.bad_rows++ == 0) {
        selected.first_error = answers.error[i];
      }
    }
  }
  if (selected.pool_rows == 0) return Invalid(reader.name(), " has no rows");
  if (sample.rows.empty()) {
    return Invalid(reader.name(), ": no row could be answered; see ", selected.first_error);
  }
  for (const size_t chosen : Choose(predictor.model(), sample, count)) {
    const PoolRow& row = sample.rows[chosen];
    selected.rows.push_back(row.place);
    for (size_t i = 0; i < row.kept.size(); ++i)
      selected.kept.Add(row.kept[i], row.kept.literal(i));
  }
  return selected;
}

}  // namespace farpoint
