#include "evaluate/report/drift_section.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "evaluate/report/drift_check.h"

namespace farpoint {
namespace {

constexpr size_t kMostCharts = 60;
constexpr size_t kMostDefaultGroups = 40, kLeastGroupRows = 200;

// The number of features if there is none.
int FirstTimestamp(const v1::Schema& schema) {
  const auto& features = schema.features();
  const auto dated = [](const v1::Feature& feature) {
    return feature.kind() == v1::FEATURE_KIND_TIMESTAMP && !feature.time_of_day();
  };
  return static_cast<int>(std::ranges::find_if(features, dated) - features.begin());
}

// The shortest period that cuts the file's times into about `groups` or fewer. Empty if none does.
std::string DefaultPeriod(const v1::Schema& schema, const Rows& rows, size_t groups) {
  const int column = FirstTimestamp(schema);
  if (column == schema.features_size()) return "";
  double first = HUGE_VAL, last = -HUGE_VAL;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows.errors.contains(row)) continue;
    first = std::fmin(first, rows[row][column]);
    last = std::fmax(last, rows[row][column]);
  }
  for (const auto& [period, hours] :
       {std::pair("hour", 1.0), std::pair("day", 24.0), std::pair("week", 168.0)}) {
    if (last - first <= 3600 * hours * static_cast<double>(groups)) return period;
  }
  return last - first <= 3600 * 730.0 * kMostDefaultGroups ? "month" : "";
}

Json BeforeAndAfter(const Bins& fine, const Rows& rows) {
  const Bins bins = fine.Deciles();
  ColumnTally tally(bins);
  for (size_t row = 0; row < rows.size(); ++row) {
    if (!rows.errors.contains(row)) tally.Add(rows[row][bins.index()]);
  }
  Json list = Json::array();
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    if (bins.Expected(bin) + tally.Seen(bin) == 0) continue;
    list.push_back(
        {{"label", bins.Label(bin)}, {"before", bins.Expected(bin)}, {"after", tally.Seen(bin)}});
  }
  return list;
}

absl::StatusOr<Json> Groups(const v1::Model& model, const Answered& test, Grouping grouping) {
  DriftCheck check(model, std::move(grouping));
  FARPOINT_RETURN_IF_ERROR(At(test.name, check.Add(test.batch, test.predictions)));
  Json groups = Json::array();
  for (const auto& [key, tally] : check.groups()) {
    Json json = VerdictJson(tally.Judge(kDefaultMinDistance));
    json["group"] = key.name;
    json["worst"] = json["columns"].empty() ? Json() : json["columns"][0];
    json.erase("columns");
    json.erase("predictions");
    groups.push_back(std::move(json));
  }
  return groups;
}

}  // namespace

std::string DefaultTimeColumn(const v1::Schema& schema) {
  const int column = FirstTimestamp(schema);
  return column < schema.features_size() ? schema.features(column).name() : "";
}

absl::StatusOr<Json> DriftSection(const v1::Model& model, const Answered& test,
                                  const std::string& by, v1::DateOrder order) {
  if (!model.has_calibration() && model.profile().features().empty()) return Json();
  const Rows& rows = test.batch.inputs;
  DriftCheck whole(model, Grouping());
  FARPOINT_RETURN_IF_ERROR(whole.Add(test.batch, test.predictions));
  const Verdict verdict = whole.groups().begin()->second.Judge(kDefaultMinDistance);
  Json json = VerdictJson(verdict);
  json["shortcoming"] = Shortcoming(model);
  for (size_t i = 0; i < std::min(verdict.columns.size(), kMostCharts); ++i) {
    const ColumnVerdict& column = verdict.columns[i];
    if (column.drift) json["columns"][i]["bins"] = BeforeAndAfter(*column.bins, rows);
  }

  const size_t groups = std::clamp<size_t>(rows.size() / kLeastGroupRows, 1, kMostDefaultGroups);
  std::string chosen = by;
  if (const std::string period = DefaultPeriod(model.schema(), rows, groups);
      by.empty() && !period.empty()) {
    chosen = DefaultTimeColumn(model.schema()) + ":" + period;
  }
  json["by"] = chosen;
  FARPOINT_ASSIGN_OR_RETURN(json["groups"],
                            Groups(model, test,
                                   chosen.empty() ? Grouping((rows.size() + groups - 1) / groups)
                                                  : Grouping(chosen, model.schema(), order)));
  return json;
}

}  // namespace farpoint
