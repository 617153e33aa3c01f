#include "cli/training_summary.h"

#include <cmath>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/progress_bar.h"
#include "cli/text_table.h"
#include "data/table/text.h"
#include "model/features/kind.h"
#include "model/store/shapes.h"
#include "model/store/summary.h"

namespace farpoint::cli {
namespace {

// What the reader found, then what the model made of it.
std::string Remarks(const ColumnReport& column, const v1::Model& model) {
  std::vector<std::string> remarks = {column.detail};
  if (column.feature >= 0 &&
      model.schema().features(column.feature).calendar() != v1::CALENDAR_UNSPECIFIED) {
    const bool cycle = model.schema().features(column.feature).calendar() == v1::CALENDAR_CYCLE;
    return cycle ? "a calendar's cycle"
                 : "moves on with time, so it is no input, and new values are ordinary";
  }
  if (column.feature >= 0 && !model.stages().empty() && !model.scaling().features().empty()) {
    const Encoded encoded{model.schema().features(column.feature),
                          model.scaling().features(column.feature)};
    remarks.push_back(KindOf(encoded.feature).Describe(encoded.encoding));
    if (encoded.encoding.gap_indicator()) remarks.emplace_back("a gap is an input too");
  }
  if (column.feature >= 0 && model.schema().features(column.feature).open_categories()) {
    remarks.emplace_back("new ones are ordinary");
  }
  std::erase(remarks, "");
  return absl::StrJoin(remarks, "; ");
}

}  // namespace

std::string ColumnTable(const TableReport& report, const v1::Model& model) {
  constexpr size_t kMostLines = 30;
  if (report.columns.empty()) return "";
  std::vector<std::vector<std::string>> lines = {{"column", "use", "remarks"}};
  size_t others = 0;
  for (const ColumnReport& column : report.columns) {
    const bool input = column.use == "number" || column.use == "category";
    if (input && report.columns.size() > kMostLines && lines.size() > kMostLines / 2) {
      ++others;
    } else {
      lines.push_back({column.name, column.use, Remarks(column, model)});
    }
  }
  if (others > 0)
    lines.push_back({absl::StrCat(others, " more"), "inputs", "see farpoint inspect"});
  return TextTable(lines, 3) + "\n";
}

std::string Summary(const Trained& trained, double seconds) {
  const v1::Model& model = trained.model;
  const v1::Training& training = model.training();
  std::vector<std::vector<std::string>> lines;
  const std::string fitted = Count(training.rows(), "row") + " in " + Duration(seconds);
  if (model.stages().empty()) {
    lines = {{"model", "a guard: the flag alone"}, {"fit", fitted}};
  } else {
    const int points = FirstLayer(*model.stages().rbegin()).inducing_points().rows();
    lines = {
        {"model", absl::StrCat(model.family(), ", ", Count(training.options().layers(), "layer"),
                               ", ", Count(points, "inducing point"))},
        {"fit",
         absl::StrFormat("%s; kept step %d of %d, ELBO %.4g a row", fitted, training.kept().step(),
                         training.curve().rbegin()->step(), training.kept().elbo())}};
  }
  for (const v1::Choice& choice : training.choices()) {
    lines.push_back({choice.part(), Describe(choice)});
  }
  std::vector<std::string> scores;
  for (const auto& [name, value] : NamedScores(model.schema(), trained.held_out)) {
    // These rows set the intervals and the flag, so they cannot judge them.
    if (name == "rows" || name == "coverage" || name == "flagged_rate" || std::isnan(value)) {
      continue;
    }
    scores.push_back(absl::StrFormat("%s %.4g", name, value));
  }
  const int folds = training.options().folds();
  if (!scores.empty())
    lines.push_back({"held out", absl::StrJoin(scores, ", ") +
                                     (folds > 0 ? ", over " + Count(folds, "fold") : "")});
  lines.push_back(
      {"flag", model.has_calibration()
                   ? absl::StrFormat("false-alarm rate %.3g%%, calibrated on %s",
                                     100 * model.calibration().false_alarm_rate(),
                                     Count(model.calibration().ood_scores_size(), "row"))
                   : "not calibrated, as no rows were held out; see farpoint calibrate"});
  return TextTable(lines, 2);
}

}  // namespace farpoint::cli
