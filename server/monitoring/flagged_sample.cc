#include "server/monitoring/flagged_sample.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

#include "absl/time/time.h"
#include "server/codec/json.h"
#include "server/core/periodic.h"

namespace farpoint::server {
namespace {

constexpr size_t kRowsOfARequest = 16, kWaitingRows = 64;
constexpr int kBlamedInFile = 3;
constexpr std::chrono::duration<double> kLeastRest{0.1};
constexpr double kRestPerWork = 49;  // So at most 2% of a core.

Json FeatureValue(const v1::Feature& feature, double value) {
  if (std::isnan(value)) return nullptr;
  if (feature.categories().empty()) return value;
  return value == kUnseen ? "(unseen)" : feature.categories(static_cast<int>(value));
}

Json Describe(const ServedModel& model, const Rows& rows, const Predictions& predictions,
              size_t row) {
  const v1::Schema& schema = model.predictor->schema();
  Json line = {{"model", model.name},
               {"version", model.version},
               {"ood_score", predictions.ood_score[row]},
               {"ood_p_value", predictions.ood_p_value[row]}};
  if (schema.has_image()) line["values"] = std::vector<double>(rows[row].begin(), rows[row].end());
  for (int i = 0; i < schema.features_size(); ++i) {
    line["features"][schema.features(i).name()] = FeatureValue(schema.features(i), rows[row][i]);
  }
  for (size_t rank = 0; rank < predictions.blamed; ++rank) {
    const int feature = predictions.ood_features[row * predictions.blamed + rank];
    if (feature >= 0) line["ood_features"].push_back(schema.features(feature).name());
  }
  return line;
}

}  // namespace

absl::StatusOr<std::unique_ptr<FlaggedSample>> FlaggedSample::Start(const std::string& path,
                                                                    size_t max_bytes) {
  std::optional<LineLog> file;
  if (!path.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(file, LineLog::Open(path, max_bytes));
  }
  return std::unique_ptr<FlaggedSample>(new FlaggedSample(std::move(file)));
}

FlaggedSample::FlaggedSample(std::optional<LineLog> file)
    : file_(std::move(file)),
      thread_(Periodically(kLeastRest, [this] { return ExplainWaiting(); })) {}

void FlaggedSample::Observe(const Query& query, const Predictions& predictions) {
  const ModelHandle& model = query.model;
  const Rows& rows = query.rows;
  if (!file_ && model->predictor->schema().has_image()) return;  // It has no features to blame.
  const double own_rate = model->predictor->summary().false_alarm_rate();
  std::vector<size_t> flagged;
  for (size_t row = 0; row < predictions.rows; ++row) {
    if (FlaggedByModel(predictions, row, own_rate)) flagged.push_back(row);
  }
  if (flagged.empty()) return;

  const std::lock_guard lock(mutex_);
  Batch batch{model, {.width = rows.width}, std::chrono::system_clock::now(), flagged.size()};
  if (waiting_rows_ == kWaitingRows) {
    // This request or the lightest waiting one, drawn by their weights, stands for both. So each
    // feature's count stays right on average.
    const auto lightest = std::ranges::min_element(waiting_, {}, &Batch::flagged);
    batch.flagged = lightest->flagged += flagged.size();
    if (random_() % batch.flagged >= flagged.size()) return;
    waiting_rows_ -= lightest->rows.size();
    waiting_.erase(lightest);
  }
  const size_t count = std::min({flagged.size(), kRowsOfARequest, kWaitingRows - waiting_rows_});
  for (size_t i = 0; i < count; ++i) {
    const std::span<const double> row = rows[flagged[i * flagged.size() / count]];
    batch.rows.values.insert(batch.rows.values.end(), row.begin(), row.end());
  }
  waiting_.push_back(std::move(batch));
  waiting_rows_ += count;
}

std::chrono::duration<double> FlaggedSample::ExplainWaiting() {
  std::vector<Batch> batches;
  {
    const std::lock_guard lock(mutex_);
    batches.swap(waiting_);
    waiting_rows_ = 0;
  }
  const auto thread_time = [] {
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return std::chrono::duration<double>(now.tv_sec + 1e-9 * now.tv_nsec);
  };
  const auto start = thread_time();
  for (const Batch& batch : batches) Explain(batch);
  return std::max(kLeastRest, kRestPerWork * (thread_time() - start));
}

void FlaggedSample::Explain(const Batch& batch) {
  const ServedModel& model = *batch.model;
  const int explain = model.predictor->schema().has_image() ? 0 : kBlamedInFile;
  const auto predictions =
      model.predictor->Predict(batch.rows, {.explain = explain, .allow_missing = true});
  if (!predictions.ok()) return;
  const double weight = static_cast<double>(batch.flagged) / static_cast<double>(predictions->rows);
  for (size_t row = 0; row < predictions->rows; ++row) {
    if (predictions->blamed > 0) {
      const int worst = predictions->ood_features[row * predictions->blamed];
      if (worst >= 0) model.answers.Blame(worst, weight);
    }
    if (!file_) continue;
    Json line = Describe(model, batch.rows, *predictions, row);
    line["time"] =
        absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(batch.time), absl::UTCTimeZone());
    file_->Append(Dump(line));
  }
}

}  // namespace farpoint::server
