#include "model/calibration/calibrate.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/option_name.h"
#include "data/table/gap.h"
#include "data/table/subset.h"
#include "data/table/text.h"
#include "model/calibration/conformal.h"
#include "model/calibration/intervals.h"
#include "model/calibration/label_sets.h"
#include "model/likelihood/gaussian.h"
#include "model/likelihood/likelihood.h"
#include "model/store/envelope.h"

namespace farpoint {
namespace {

constexpr int kEnoughTargets = 100;

bool OnlyGaps(const v1::Schema& schema, std::span<const double> row) {
  for (int j = 0; j < schema.features_size(); ++j) {
    const v1::Feature& feature = schema.features(j);
    if (!IsGap(feature, row[j])) return false;
  }
  return !schema.has_image();
}

}  // namespace

Matrix Residuals(const v1::Model& model, const Predictions& answers, const Rows& targets,
                 std::vector<size_t> rows) {
  const auto residual = [&](size_t row, size_t t) {
    return LikelihoodOf(model.schema())
        .Nonconformity(answers, row * targets.width + t, targets[row][t]);
  };
  for (size_t t = 0; t < targets.width; ++t) {
    std::erase_if(rows, [&](size_t row) { return !std::isfinite(residual(row, t)); });
  }
  Matrix residuals(targets.width, rows.size());
  for (size_t t = 0; t < targets.width; ++t) {
    for (size_t i = 0; i < rows.size(); ++i) residuals(t, i) = residual(rows[i], t);
  }
  return residuals;
}

uint32_t DataHash(const Dataset& data) {
  return Crc32Of(data.targets.values, Crc32Of(data.inputs.values));
}

std::optional<double> ChosenRate(const v1::Calibration& calibration) {
  const double rate = calibration.false_alarm_rate();
  const bool raised =
      rate > kDefaultFalseAlarmRate && rate <= LowestRate(calibration.ood_scores_size());
  if (rate == 0 || rate == kDefaultFalseAlarmRate || raised) return std::nullopt;
  return rate;
}

absl::StatusOr<std::vector<size_t>> UsableRows(const Dataset& data,
                                               std::optional<double> false_alarm_rate) {
  std::vector<size_t> rows;
  for (size_t i = 0; i < data.inputs.size(); ++i) {
    if (!data.inputs.errors.contains(i) && !OnlyGaps(data.schema, data.inputs[i]))
      rows.push_back(i);
  }
  for (int j = 0; j < data.schema.features_size(); ++j) {
    const v1::Feature& feature = data.schema.features(j);
    if (feature.categories().empty() || feature.open_categories()) continue;
    const size_t unseen =
        std::erase_if(rows, [&](size_t i) { return data.inputs[i][j] == kUnseen; });
    if (unseen > rows.size()) {
      return Invalid(
          "in most calibration rows, column ", Quote(feature.name()),
          " has a category that no training row has, so most new rows would be flagged; ",
          "train with " + OptionName("ignore") +
              " for that column, or on rows with those categories");
    }
  }
  if (false_alarm_rate) FARPOINT_RETURN_IF_ERROR(CheckRate(*false_alarm_rate, rows.size()));
  return rows;
}

absl::StatusOr<Calibrated> Calibrate(const v1::Model& model, const Dataset& data,
                                     const Predictions& answers,
                                     std::optional<double> false_alarm_rate) {
  Calibrated result;
  v1::Calibration& calibration = result.calibration = model.calibration();
  calibration.clear_distributional_entropies();
  const v1::Calibration& old = model.calibration();
  FARPOINT_ASSIGN_OR_RETURN(std::vector<size_t> rows, UsableRows(data, false_alarm_rate));
  std::erase_if(rows, [&](size_t i) { return !answers.error[i].empty(); });
  rows = ResampleByWeight(rows, data.targets);
  std::vector<double> scores;
  for (const size_t i : rows) {
    scores.push_back(answers.ood_score[i]);
    calibration.add_distributional_entropies(answers.distributional_entropy[i]);
  }
  if (rows.empty()) {
    return Invalid("no row can calibrate: each has an error or a category that training never saw");
  }
  if (rows.size() < answers.rows) {
    result.notes.push_back(absl::StrFormat(
        "left out %d of %d calibration rows, which have an error, an unseen category or only gaps; "
        "such rows are always flagged, on top of the false-alarm rate",
        answers.rows - rows.size(), answers.rows));
  }

  std::ranges::sort(*calibration.mutable_distributional_entropies());

  CalibrateLabelSets(answers, data.targets, rows, old, calibration);

  if (data.targets.size() > 0) {
    const Matrix residuals = Residuals(model, answers, data.targets, rows);
    if (residuals.cols() < std::min(old.residuals().columns(), kEnoughTargets)) {
      result.notes.push_back(absl::StrCat("the intervals keep their calibration: a target in ",
                                          Count(residuals.cols(), "row"), " is too little"));
    } else if (residuals.cols() > 0) {
      StoreResiduals(residuals, model.schema().in_time_order() && !IsSymmetric(answers),
                     calibration);
    }
  }

  FARPOINT_RETURN_IF_ERROR(CalibrateFlag(scores, false_alarm_rate, result));
  return result;
}

absl::Status CalibrateFlag(const std::vector<double>& scores,
                           std::optional<double> false_alarm_rate, Calibrated& result) {
  v1::Calibration& calibration = result.calibration;
  if (false_alarm_rate) FARPOINT_RETURN_IF_ERROR(CheckRate(*false_alarm_rate, scores.size()));
  const double wanted =
      false_alarm_rate.value_or(ChosenRate(calibration).value_or(kDefaultFalseAlarmRate));
  calibration.mutable_scores_in_order()->Assign(
      scores.end() - std::min<ptrdiff_t>(std::ssize(scores), kMostScoresInOrder), scores.end());
  calibration.mutable_ood_scores()->Assign(scores.begin(), scores.end());
  std::ranges::sort(*calibration.mutable_ood_scores());
  calibration.set_false_alarm_rate(std::max(wanted, LowestRate(scores.size())));
  if (calibration.false_alarm_rate() > wanted) {
    result.notes.push_back(
        absl::StrFormat("raised the false-alarm rate from %.3g%% to %.3g%%, the lowest that %d "
                        "calibration rows allow",
                        100 * wanted, 100 * calibration.false_alarm_rate(), scores.size()));
  }
  return absl::OkStatus();
}

}  // namespace farpoint
