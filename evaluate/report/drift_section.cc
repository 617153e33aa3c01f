#include "evaluate/report/drift_section.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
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

Json BeforeAndAfter(const v1::Schema& schema, const Bins& fine, const Batch& batch,
                    const Indices& rows) {
  const Bins bins = fine.Coarse();
  ColumnTally tally(bins);
  std::vector<std::string_view> texts;
  for (const size_t row : rows) {
    if (batch.inputs.errors.contains(row)) continue;
    CategoryTexts(schema, batch, row, texts);
    tally.Add(batch.inputs[row][bins.index()], texts[bins.index()]);
  }
  Json list = Json::array();
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    if (bins.Expected(bin) + tally.Seen(bin) == 0) continue;
    list.push_back(
        {{"label", bins.Label(bin)}, {"before", bins.Expected(bin)}, {"after", tally.Seen(bin)}});
  }
  return list;
}

// Whether most rows lie within the span of the training times, as those of a random split do. Each
// of their periods then differs from the training rows only as it did among those.
bool AmidTraining(const v1::Model& model, const Rows& rows) {
  const int column = FirstTimestamp(model.schema());
  if (column == model.schema().features_size()) return false;
  if (!model.has_kept_rows()) return !model.schema().in_time_order();
  const v1::Tensor& kept = model.kept_rows().inputs();
  double last = -HUGE_VAL;
  for (int i = 0; i < kept.rows(); ++i)
    last = std::fmax(last, kept.values(i * kept.columns() + column));
  size_t amid = 0;
  for (size_t row = 0; row < rows.size(); ++row) amid += rows[row][column] <= last;
  return 2 * amid > rows.size();
}

// The largest of a verdict's changes as a multiple of its limit, so at least 1 just if it is
// drift.
double Severity(const Verdict& verdict) {
  double most = 0;
  for (const ColumnVerdict& column : verdict.columns) most = std::max(most, column.severity);
  for (const Finding& finding : {verdict.p_values.flagged, verdict.p_values.low}) {
    if (verdict.calibrated) most = std::max(most, finding.severity());
  }
  return verdict.drift ? std::max(most, 1.0) : std::min(most, 1.0);
}

// Columns come in the order of their effect on the predictions, or else of their distance.
using Rank = std::pair<std::optional<double>, double>;
Rank RankOf(const ColumnVerdict& column) { return {column.effect, column.distance}; }

// Where one column drifted.
struct ColumnDrift {
  const Bins* bins;
  std::string change;  // In the last of `groups`.
  Rank rank;           // The highest among them.
  std::vector<std::string> groups;
  Indices rows;
};

}  // namespace

std::string DefaultTimeColumn(const v1::Schema& schema) {
  const int column = FirstTimestamp(schema);
  return column < schema.features_size() ? schema.features(column).name() : "";
}

absl::StatusOr<Json> DriftSection(const Predictor& predictor, const Answered& test,
                                  const std::string& by, v1::DateOrder order) {
  const v1::Model& model = predictor.model();
  if (!model.has_calibration() && model.profile().features().empty()) return Json();
  const Rows& rows = test.batch.inputs;
  DriftCheck whole(predictor, Grouping());
  FARPOINT_RETURN_IF_ERROR(whole.Add(test.batch, test.predictions));
  const Verdict verdict = whole.Judge(whole.groups().begin()->second);
  Json json = VerdictJson(verdict);
  json["shortcoming"] = Shortcoming(model);
  json["history"] = verdict.enough_history ? "" : TooLittleHistory(model);

  size_t count = std::clamp<size_t>(rows.size() / kLeastGroupRows, 1, kMostDefaultGroups);
  std::string chosen = by;
  if (by.empty() && AmidTraining(model, rows)) {
    count = 1;
  } else if (const std::string period = DefaultPeriod(model.schema(), rows, count);
             by.empty() && !period.empty()) {
    chosen = DefaultTimeColumn(model.schema()) + ":" + period;
  }
  const Grouping grouping = chosen.empty() ? Grouping((rows.size() + count - 1) / count)
                                           : Grouping(chosen, model.schema(), order);
  DriftCheck parts(predictor, grouping);
  FARPOINT_RETURN_IF_ERROR(At(test.name, parts.Add(test.batch, test.predictions)));
  FARPOINT_ASSIGN_OR_RETURN(const auto rows_of, GroupRows(grouping, test));
  json["by"] = chosen;
  json["in_order"] = chosen != grouping.column() || chosen.empty();

  std::map<size_t, ColumnDrift> drifted;  // By the column's index.
  for (const auto& [key, tally] : parts.groups()) {
    const Verdict part = parts.Judge(tally);
    Json changes = Json::array();
    for (const ColumnVerdict& column : part.columns) {
      if (!column.drift || rows_of.size() == 1) continue;
      changes.push_back({{"name", column.bins->feature().name()}, {"change", column.change}});
      ColumnDrift& drift = drifted[column.bins->index()];
      drift.bins = column.bins;
      drift.change = column.change;
      drift.rank = std::max(drift.rank, RankOf(column));
      drift.groups.push_back(key.name);
      drift.rows.insert(drift.rows.end(), rows_of.at(key).begin(), rows_of.at(key).end());
    }
    json["groups"].push_back({{"group", key.name},
                              {"rows", part.rows},
                              {"drift", part.drift},
                              {"grounds", Grounds(part)},
                              {"enough_history", part.enough_history},
                              {"severity", Severity(part)},
                              {"changes", changes}});
  }
  for (const ColumnVerdict& column : verdict.columns) {
    if (!column.drift) continue;
    drifted.try_emplace(
        column.bins->index(),
        ColumnDrift{column.bins, column.change, RankOf(column), {}, AllRows(rows.size())});
  }

  std::multimap<Rank, const ColumnDrift*, std::greater<>> by_rank;
  for (const auto& [index, drift] : drifted) by_rank.emplace(drift.rank, &drift);
  Json& changed = json["changed"] = Json::array();
  for (const auto& [rank, drift] : by_rank) {
    changed.push_back({{"name", drift->bins->feature().name()},
                       {"change", drift->change},
                       {"groups", drift->groups}});
    if (changed.size() <= kMostCharts)
      changed.back()["bins"] =
          BeforeAndAfter(model.schema(), *drift->bins, test.batch, drift->rows);
  }
  return json;
}

}  // namespace farpoint
