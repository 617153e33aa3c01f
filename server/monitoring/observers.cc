#include "server/core/observer.h"
#include "server/monitoring/flagged_sample.h"
#include "server/monitoring/row_log.h"

namespace farpoint::server {
namespace {

class MetricsObserver : public Observer {
  void Observe(const Query& query, const Predictions& predictions) override {
    query.model->answers.Record(query.rows, predictions);
  }
};

}  // namespace

absl::StatusOr<Observers> StartObservers(const ServerOptions& options) {
  Observers observers;
  observers.push_back(std::make_unique<MetricsObserver>());
  FARPOINT_ASSIGN_OR_RETURN(observers.emplace_back(),
                            FlaggedSample::Start(options.flagged_rows, options.flagged_rows_bytes));
  if (!options.log_rows.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(observers.emplace_back(),
                              StartRowLog(options.log_rows, options.log_rows_bytes));
  }
  return observers;
}

}  // namespace farpoint::server
