#include "server/monitoring/flagged_sample.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "server/codec/json.h"
#include "server/core/periodic.h"
#include "server/monitoring/sent_json.h"

namespace farpoint::server {
namespace {

constexpr size_t kReservoirRows = 256;
constexpr size_t kMaxSentBytes = size_t{64} << 10;  // A longer row is written without its cells.
constexpr int kBlamedInFile = 3;
constexpr std::chrono::duration<double> kLeastSleep{0.1};
constexpr double kSleepPerWork = 49;  // So at most 2% of a core.

std::string MembersOf(const Query& query, size_t row) {
  std::string text;
  AppendMember("time", {LogTime(std::chrono::system_clock::now())}, text);
  if (query.ids.size() > 0) AppendMember("id", IdOf(query, row), text);
  AppendPixels(query, row, text);
  std::string cells;
  query.sent.for_each_cell(
      row, [&](const std::string& name, const Cell& cell) { AppendMember(name, cell, cells); });
  if (cells.empty() || cells.size() > kMaxSentBytes + 32 * query.rows.width) return text;
  cells.pop_back();
  return absl::StrCat(text, R"("features":{)", cells, "},");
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
      thread_(Periodically(kLeastSleep, [this] { return ExplainWaiting(); })) {}

void FlaggedSample::Observe(const Query& query, const Predictions& predictions) {
  const Predictor& predictor = *query.model->predictor;
  if (!file_ && predictor.schema().has_image()) return;  // It has no features to blame.
  std::vector<size_t> flagged;
  for (size_t row = 0; row < predictions.rows; ++row) {
    if (FlaggedByModel(predictions, row, predictor.summary().false_alarm_rate())) {
      flagged.push_back(row);
    }
  }
  if (flagged.empty()) return;

  const std::lock_guard lock(mutex_);
  Reservoir& reservoir = waiting_[query.model];
  std::map<size_t, size_t> row_in_slot;
  for (const size_t row : flagged) {
    const size_t seen = reservoir.seen++;
    const size_t slot = seen < kReservoirRows ? seen : random_() % (seen + 1);
    if (slot < kReservoirRows) row_in_slot[slot] = row;
  }
  reservoir.rows.resize(std::min(reservoir.seen, kReservoirRows));
  for (const auto& [slot, row] : row_in_slot) {
    reservoir.rows[slot] = {{query.rows[row].begin(), query.rows[row].end()},
                            file_ ? MembersOf(query, row) : ""};
  }
}

std::chrono::duration<double> FlaggedSample::ExplainWaiting() {
  Reservoirs reservoirs;
  {
    const std::lock_guard lock(mutex_);
    reservoirs.swap(waiting_);
  }
  const auto thread_time = [] {
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return std::chrono::duration<double>(now.tv_sec + 1e-9 * now.tv_nsec);
  };
  const auto start = thread_time();
  for (const auto& [version, reservoir] : reservoirs) {
    if (const ModelHandle model = version.lock()) Explain(*model, reservoir);
  }
  return std::max(kLeastSleep, kSleepPerWork * (thread_time() - start));
}

void FlaggedSample::Explain(const ServedModel& model, const Reservoir& reservoir) {
  const v1::Schema& schema = model.predictor->schema();
  Rows rows{.width = model.decoder.width()};
  for (const SampledRow& row : reservoir.rows) {
    rows.values.insert(rows.values.end(), row.values.begin(), row.values.end());
  }
  const auto predictions = model.predictor->Predict(
      rows, {.explain = schema.has_image() ? 0 : kBlamedInFile, .allow_missing = true});
  if (!predictions.ok()) return;
  const double weight = static_cast<double>(reservoir.seen) / static_cast<double>(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    Json answer = {{"model", model.name},
                   {"version", model.version},
                   {"ood_score", predictions->ood_score[row]},
                   {"ood_p_value", predictions->ood_p_value[row]}};
    for (size_t rank = 0; rank < predictions->blamed; ++rank) {
      const int feature = predictions->ood_features[row * predictions->blamed + rank];
      if (feature < 0) break;
      if (rank == 0) model.answers.Blame(feature, weight);
      answer["ood_features"].push_back(schema.features(feature).name());
    }
    if (file_) file_->Append("{" + reservoir.rows[row].members + Dump(answer).substr(1));
  }
}

}  // namespace farpoint::server
