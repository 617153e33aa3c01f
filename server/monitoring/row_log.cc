#include "server/monitoring/row_log.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "server/monitoring/log_directory.h"
#include "server/monitoring/row_format.h"

namespace farpoint::server {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 20, kQueueBytes = size_t{64} << 20;
// Every line repeats its columns' names, so a request's lines can be far larger than the request.
constexpr size_t kMaxQueryBytes = size_t{1} << 30;
constexpr size_t kMaxFormats = 64;
constexpr std::chrono::milliseconds kFlushInterval{200};

class RowLog : public Observer {
 public:
  explicit RowLog(LogDirectory directory) : directory_(std::move(directory)) {}

  void Observe(const Query& query, const Predictions& predictions) override {
    const std::vector<OutputColumn> columns =
        ToColumns(query.model->predictor->schema(), predictions);
    const std::shared_ptr<const RowFormat> format = FormatOf(*query.model->predictor, columns);
    const std::string opening = format->Opening(*query.model);
    size_t queued = 0, bytes = 0;
    RowFormat::SentColumns sent;
    std::string lines;
    for (size_t row = 0; row < predictions.rows; ++row) {
      if (row == queued + 1)
        lines.reserve(std::min(kBlockBytes, 2 * lines.size() * (predictions.rows - row)));
      format->AppendRow(query, columns, row, sent, lines += opening);
      if (lines.size() < kBlockBytes * 15 / 16 && row + 1 < predictions.rows) continue;
      if ((bytes += lines.size()) > kMaxQueryBytes ||
          !Enqueue(query.model, {std::exchange(lines, {}), row + 1 - queued}))
        break;
      queued = row + 1;
    }
    if (queued < predictions.rows)
      query.model->answers.CountLogged(predictions.rows - queued, /*written=*/false);
  }

 private:
  struct Block {
    std::string lines;
    size_t rows = 0;
  };
  using Queue = std::map<ModelHandle, std::deque<Block>>;

  // Making a format takes longer than a row's prediction, so those in use are kept.
  std::shared_ptr<const RowFormat> FormatOf(const Predictor& predictor,
                                            const std::vector<OutputColumn>& columns) {
    std::string key = predictor.summary().checksum();
    for (const OutputColumn& column : columns) key.append(1, '\0').append(column.name);
    const std::lock_guard lock(mutex_);
    if (formats_.size() > kMaxFormats) formats_.clear();
    std::shared_ptr<const RowFormat>& format = formats_[key];
    if (!format) format = std::make_shared<RowFormat>(predictor.schema(), columns);
    return format;
  }

  bool Enqueue(const ModelHandle& model, Block block) {
    const size_t size = block.lines.size();
    const std::lock_guard lock(mutex_);
    if (waiting_bytes_ + writing_bytes_ + size > kQueueBytes) return false;
    std::deque<Block>& blocks = queue_[model];
    if (blocks.empty() || blocks.back().lines.size() + size > kBlockBytes) {
      blocks.push_back(std::move(block));
    } else {
      blocks.back().lines += block.lines;
      blocks.back().rows += block.rows;
    }
    waiting_bytes_ += size;
    if (waiting_bytes_ >= kBlockBytes) filled_.notify_one();
    return true;
  }

  // Once told to stop, it still writes all that is queued.
  void WriteUntil(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested() || !queue_.empty()) {
      filled_.wait_for(lock, stop, kFlushInterval,
                       [this] { return waiting_bytes_ >= kBlockBytes; });
      Queue queue = std::exchange(queue_, {});
      writing_bytes_ = std::exchange(waiting_bytes_, 0);
      lock.unlock();
      for (const auto& [model, blocks] : queue) {
        for (const Block& block : blocks) Write(*model, block);
      }
      queue.clear();  // It may hold the last handle to a model, which is slow to free.
      lock.lock();
      writing_bytes_ = 0;
    }
  }

  void Write(const ServedModel& model, const Block& block) {
    std::string_view rest = block.lines;
    const absl::Status status = directory_.Append(model, rest);
    const size_t lost = std::ranges::count(rest, '\n');
    model.answers.CountLogged(block.rows - lost, /*written=*/true);
    model.answers.CountLogged(lost, /*written=*/false);
    if (std::exchange(failing_, !status.ok()) == !status.ok()) return;
    if (failing_) {
      spdlog::warn(absl::StrCat(status.message(), "; rows are not logged until that is mended"));
    } else {
      spdlog::info("rows are being logged again");
    }
  }

  // Of the writing thread.
  LogDirectory directory_;
  bool failing_ = false;

  std::mutex mutex_;  // Guards the next four.
  std::map<std::string, std::shared_ptr<const RowFormat>> formats_;
  Queue queue_;
  size_t waiting_bytes_ = 0, writing_bytes_ = 0;
  std::condition_variable_any filled_;

  std::jthread writer_{[this](const std::stop_token& stop) { WriteUntil(stop); }};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Observer>> StartRowLog(const std::string& directory,
                                                      size_t max_bytes) {
  FARPOINT_ASSIGN_OR_RETURN(LogDirectory opened, LogDirectory::Open(directory, max_bytes));
  return std::make_unique<RowLog>(std::move(opened));
}

}  // namespace farpoint::server
