#include "train/learn/series.h"

#include <algorithm>
#include <cmath>

#include "model/calibration/calibrate.h"
#include "model/calibration/conformal.h"
#include "model/calibration/intervals.h"
#include "model/calibration/label_sets.h"
#include "model/gp/tensors.h"
#include "train/learn/merge.h"
#include "train/prepare/order.h"
#include "train/refine/forecast.h"
#include "train/series.h"

namespace farpoint {
namespace {

// The job's training rows alone, in time order.
Prepared InTimeOrder(const Prepared& job) {
  Prepared sorted = job;
  const Indices& rows = job.split.training;
  sorted.data = Subset(job.data, rows);
  sorted.origins.rows.clear();
  for (const size_t row : rows) sorted.origins.rows.push_back({0, row, job.origins.Number(row)});
  SortByTime(sorted.data, sorted.origins);
  sorted.split = {AllRows(rows.size())};
  sorted.novel.clear();
  for (size_t i = 0; i < rows.size(); ++i) {
    if (std::ranges::binary_search(job.novel, sorted.origins.rows[i].line))
      sorted.novel.push_back(i);
  }
  return sorted;
}

// Moves the forecast's weights towards those that suit the later rows, the further the larger their
// share of all `rows`.
absl::Status Reweigh(v1::Model old, const Dataset& later, size_t rows, ThreadPool& pool,
                     v1::Model& model) {
  constexpr double kRemembered = 0.1;
  const double share = later.inputs.size() / (later.inputs.size() + kRemembered * rows);
  FARPOINT_RETURN_IF_ERROR(FitForecast(later, old.forecast().last_time(), pool, old));
  for (int t = 0; t < old.forecast().targets_size(); ++t) {
    const v1::TargetForecast& suited = old.forecast().targets(t);
    v1::TargetForecast& target = *model.mutable_forecast()->mutable_targets(t);
    target.set_network_weight(std::lerp(target.network_weight(), suited.network_weight(), share));
    target.set_memory_weight(std::lerp(target.memory_weight(), suited.memory_weight(), share));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Trained> LearnSeries(const Predictor& old, const Prepared& job, ThreadPool& pool,
                                    const Callbacks& callbacks) {
  ForwardRun forward{old.model()};
  v1::Calibration& calibration = *forward.model.mutable_calibration();
  Dataset later = Subset(
      job.data, Without(job.split.training, AllRows(old.model().kept_rows().numbers_size())));
  if (later.targets.size() > 0) {
    RowOrigins unused;
    SortByTime(later, unused);
    FARPOINT_ASSIGN_OR_RETURN(const Predictions answers, AnswerAsBefore(old, later, pool));
    if (old.model().has_forecast())
      FARPOINT_RETURN_IF_ERROR(
          Reweigh(old.model(), later, job.split.training.size(), pool, forward.model));
    CalibrateLabelSets(answers, later.targets, AllRows(answers.rows), old.model().calibration(),
                       calibration);
    while (!calibration.classes().empty() &&
           calibration.classes_size() < job.data.schema.classes_size())
      calibration.add_classes();
    const Matrix fresh = Residuals(old.model(), answers, later.targets, AllRows(answers.rows));
    if (fresh.cols() > 0) {
      // The newest errors stay, as many as three tenths of the rows.
      const Matrix earlier =
          ToMatrix(calibration.has_residuals_in_order() ? calibration.residuals_in_order()
                                                        : calibration.residuals());
      const Index room =
          std::min<Index>(std::ssize(job.split.training) * 3 / 10, kMostScoresInOrder);
      const Index kept = std::clamp<Index>(room - fresh.cols(), 0, earlier.cols());
      Matrix residuals(fresh.rows(), kept + fresh.cols());
      if (kept > 0) residuals.leftCols(kept) = earlier.rightCols(kept);
      residuals.rightCols(fresh.cols()) = fresh;
      StoreResiduals(std::move(residuals), true, calibration);
      Inflate(forward.model);
    }
  }
  FARPOINT_ASSIGN_OR_RETURN(Trained trained,
                            FitOnAllRows(forward,
                                         old.model().training().curve().empty()
                                             ? 0
                                             : old.model().training().curve().rbegin()->step(),
                                         InTimeOrder(job), pool, callbacks));
  *trained.model.mutable_profile()->mutable_predictions() = old.model().profile().predictions();
  return trained;
}

}  // namespace farpoint
