#include "evaluate/report/drift_check.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/option_name.h"
#include "data/table/text.h"
#include "model/drift/change.h"

namespace farpoint {
namespace {

constexpr size_t kMostGroups = 10'000, kMostBytes = 100 << 20;

size_t KeptWidth(const Batch& batch) { return batch.kept.size() / batch.inputs.size(); }

Json ColumnsJson(const std::vector<ColumnVerdict>& columns) {
  Json list = Json::array();
  for (const ColumnVerdict& column : columns) {
    list.push_back({{"name", column.bins->feature().name()},
                    {"drift", column.drift},
                    {"distance", column.distance},
                    {"limit", column.limit},
                    {"p_value", column.p_value},
                    {"missing_rate", column.missing_rate},
                    {"change", column.change}});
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

DriftCheck::DriftCheck(const v1::Model& model, Grouping grouping)
    : schema_(model.schema()), grouping_(std::move(grouping)), baseline_(model) {
  std::erase_if(baseline_.features,
                [&](const Bins& bins) { return bins.feature().name() == grouping_.column(); });
}

absl::Status DriftCheck::Add(const Batch& batch, const Predictions& answers) {
  std::vector<std::string_view> texts;
  for (size_t row = 0; row < answers.rows; ++row) {
    const std::string_view cell =
        grouping_.column().empty() ? "" : batch.kept[(row + 1) * KeptWidth(batch) - 1];
    absl::StatusOr<GroupKey> key = grouping_.Of(rows_++, cell);
    if (!key.ok() && !answers.error[row].empty()) key = grouping_.Of(0, "");
    if (!key.ok()) return At(absl::StrCat("row ", rows_), key.status());
    const auto [group, added] = groups_.try_emplace(*std::move(key), baseline_);
    if (added) bytes_ += group->second.bytes() + group->first.name.size();
    if (groups_.size() > kMostGroups || bytes_ > kMostBytes) {
      return Invalid("column ", Quote(grouping_.column()), " makes more than ", groups_.size() - 1,
                     " groups; if it holds times, add a longer period, as in ",
                     OptionName("by", "COLUMN:week"));
    }
    CategoryTexts(schema_, batch, row, texts);
    group->second.Add(batch.inputs, answers, row, texts);
  }
  return absl::OkStatus();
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

Json VerdictJson(const Verdict& verdict) {
  const PValueVerdict& p = verdict.p_values;
  const auto if_calibrated = [&](const Json& value) { return verdict.calibrated ? value : Json(); };
  return {{"rows", verdict.rows},
          {"bad_rows", verdict.bad_rows},
          {"drift", verdict.drift},
          {"grounds", Grounds(verdict)},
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
