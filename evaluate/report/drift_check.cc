#include "evaluate/report/drift_check.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/option_name.h"
#include "data/table/text.h"
#include "evaluate/report/drift_effect.h"
#include "model/drift/change.h"

namespace farpoint {
namespace {

constexpr size_t kMostGroups = 10'000, kMostBytes = 100 << 20;

size_t KeptWidth(const Batch& batch) { return batch.kept.size() / batch.inputs.size(); }

absl::Status TooManyGroups(const std::string& column, size_t most) {
  return Invalid("column ", Quote(column), " makes more than ", most,
                 " groups; if it holds times, add a longer period, as in ",
                 OptionName("by", "COLUMN:week"));
}

Json ColumnsJson(const std::vector<ColumnVerdict>& columns) {
  Json list = Json::array();
  for (const ColumnVerdict& column : columns) {
    list.push_back({{"name", column.bins->feature().name()},
                    {"drift", column.drift},
                    {"distance", column.distance},
                    {"limit", column.limit},
                    {"p_value", column.p_value},
                    {"missing_rate", column.missing_rate},
                    {"change", column.change},
                    {"severity", column.severity},
                    {"effect", column.effect ? Json(*column.effect) : Json()}});
  }
  return list;
}

}  // namespace

std::vector<std::string> KeptForDrift(const v1::Schema& schema, const Grouping& grouping) {
  std::vector<std::string> names;
  for (const v1::Feature& feature : schema.features()) {
    if (!feature.categories().empty()) names.push_back(feature.name());
  }
  if (!grouping.column().empty()) names.push_back(grouping.column());
  return names;
}

void CategoryTexts(const v1::Schema& schema, const Batch& batch, size_t row,
                   std::vector<std::string_view>& texts) {
  texts.clear();
  size_t cell = row * KeptWidth(batch);
  for (const v1::Feature& feature : schema.features()) {
    texts.push_back(feature.categories().empty() ? std::string_view() : batch.kept[cell++]);
  }
}

std::string_view LastKept(const Batch& batch, size_t row) {
  return batch.kept[(row + 1) * KeptWidth(batch) - 1];
}

absl::StatusOr<std::vector<GroupKey>> RowGroups::Next(const Batch& batch) {
  std::vector<GroupKey> keys(batch.inputs.size(), {HUGE_VAL, "(unreadable)"});
  for (size_t row = 0; row < keys.size(); ++row) {
    absl::StatusOr<GroupKey> key =
        grouping_.Of(rows_++, column().empty() ? "" : LastKept(batch, row));
    if (key.ok()) {
      keys[row] = *std::move(key);
    } else if (unreadable_++ == 0) {
      first_fault_ = At(absl::StrCat("row ", rows_), key.status());
    }
  }
  if (2 * unreadable_ > rows_) return first_fault_;
  return keys;
}

absl::StatusOr<std::map<GroupKey, Indices>> GroupRows(const Grouping& grouping,
                                                      const Answered& file) {
  const absl::StatusOr<std::vector<GroupKey>> keys = RowGroups(grouping).Next(file.batch);
  FARPOINT_RETURN_IF_ERROR(At(file.name, keys.status()));
  std::map<GroupKey, Indices> groups;
  for (size_t row = 0; row < keys->size(); ++row) groups[(*keys)[row]].push_back(row);
  if (groups.size() > kMostGroups) return TooManyGroups(grouping.column(), kMostGroups);
  return groups;
}

DriftCheck::DriftCheck(const Predictor& predictor, Grouping grouping, const Indices& ignored)
    : predictor_(predictor), row_groups_(std::move(grouping)), baseline_(predictor.model()) {
  if (!ignored.empty()) baseline_.calibration = &v1::Calibration::default_instance();
  std::erase_if(baseline_.features, [&](const Bins& bins) {
    return bins.feature().name() == row_groups_.column() ||
           std::ranges::count(ignored, bins.index()) > 0;
  });
}

absl::StatusOr<BatchTally*> DriftCheck::TallyOf(const GroupKey& key) {
  const auto [group, added] = groups_.try_emplace(key, baseline_);
  if (added) bytes_ += group->second.bytes() + key.name.size();
  if (groups_.size() > kMostGroups || bytes_ > kMostBytes)
    return TooManyGroups(row_groups_.column(), groups_.size() - 1);
  return &group->second;
}

absl::Status DriftCheck::Add(const Batch& batch, const Predictions& answers) {
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<GroupKey> keys, row_groups_.Next(batch));
  std::vector<std::string_view> texts;
  for (size_t row = 0; row < answers.rows; ++row) {
    FARPOINT_ASSIGN_OR_RETURN(BatchTally* const tally, TallyOf(keys[row]));
    CategoryTexts(predictor_.schema(), batch, row, texts);
    tally->Add(batch.inputs, answers, row, texts);
  }
  return absl::OkStatus();
}

absl::Status DriftCheck::Merge(const v1::BatchSummary& part) {
  const auto damaged = [] { return Invalid("the summary is damaged"); };
  if (std::isnan(part.place())) return damaged();
  FARPOINT_ASSIGN_OR_RETURN(BatchTally* const tally, TallyOf({part.place(), part.group()}));
  return tally->Merge(part) ? absl::OkStatus() : damaged();
}

Verdict DriftCheck::Judge(const BatchTally& tally, double min_distance) const {
  Verdict verdict = tally.Judge(min_distance);
  RankByEffect(predictor_, verdict);
  return verdict;
}

std::string Grounds(const Verdict& verdict) {
  const PValueVerdict& p = verdict.p_values;
  std::vector<std::string> grounds;
  if (const auto changed = std::ranges::count(verdict.columns, true, &ColumnVerdict::drift)) {
    grounds.push_back(
        absl::StrCat(changed, " of ", Count(verdict.columns.size(), "column"), " changed"));
  }
  if (p.flagged.drift()) {
    grounds.push_back(Percent(p.flagged.size) + " of the rows are flagged");
  } else if (p.low.drift()) {
    grounds.emplace_back("the rows are less familiar than ordinary ones");
  } else if (p.too_familiar() && grounds.empty()) {
    grounds.emplace_back("the rows are more familiar than new ones, as the training rows are");
  }
  if (p.unfamiliar() && !verdict.columns.empty() && !verdict.columns.front().drift) {
    grounds.push_back("no column changed much by itself; predict with " + OptionName("explain") +
                      " names the causes");
  }
  return absl::StrJoin(grounds, ", and ");
}

std::string Shortcoming(const v1::Model& model) {
  if (!model.has_profile()) {
    return "this model has no profile of its inputs, so only the rows' p-values are tested; train "
           "it again to learn which columns changed";
  }
  if (model.has_calibration()) return "";
  return "this model has no calibration, so only single columns are tested; give it one with "
         "farpoint calibrate to see broken relations between them";
}

std::string TooLittleHistory(const v1::Model& model) {
  return absl::StrCat(
      "too little history: the training rows show what is ordinary only for batches of up to ",
      Count(model.profile().stretch_rows(), "row"),
      ", whose limits a longer one gets; judge shorter batches, or train on more rows");
}

Json VerdictJson(const Verdict& verdict) {
  const PValueVerdict& p = verdict.p_values;
  const auto if_calibrated = [&](const Json& value) { return verdict.calibrated ? value : Json(); };
  return {{"rows", verdict.rows},
          {"bad_rows", verdict.bad_rows},
          {"drift", verdict.drift},
          {"grounds", Grounds(verdict)},
          {"enough_history", verdict.enough_history},
          {"flagged_rate", if_calibrated(p.flagged.size)},
          {"p_values", if_calibrated({{"drift", p.unfamiliar()},
                                      {"flagged_limit", p.flagged.limit},
                                      {"distance", p.low.size},
                                      {"limit", p.low.limit},
                                      {"too_familiar", p.too_familiar()}})},
          {"columns", ColumnsJson(verdict.columns)},
          {"predictions", ColumnsJson(verdict.predictions)}};
}

}  // namespace farpoint
