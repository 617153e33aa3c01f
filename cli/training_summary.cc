#include "cli/training_summary.h"

#include <cmath>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/figure.h"
#include "cli/progress_bar.h"
#include "cli/text_table.h"
#include "data/table/text.h"
#include "model/features/kind.h"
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

// Without the coverage and the flagged share: these rows set both, so they cannot judge them.
std::string HeldOutScores(const Scores& scores) {
  std::vector<std::string> parts;
  const auto add = [&](const char* before, double value, const char* after) {
    if (!std::isnan(value)) parts.push_back(before + Figure(value) + after);
  };
  add("typical error ", scores.rmse, " (rmse)");
  add("relative error ", 100 * scores.mrae, "%");
  add("accuracy ", 100 * scores.accuracy, "%");
  add("area under the ROC curve ", scores.auc, "");
  return absl::StrJoin(parts, ", ");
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
  Lines lines = {
      {"model", model.stages().empty() ? "a guard: the flag alone"
                                       : absl::StrCat("a Gaussian process of ",
                                                      Count(training.options().layers(), "layer"),
                                                      " (", model.family(), ")")},
      {"fit", Count(training.rows(), "row") + " in " + Duration(seconds)}};
  for (const v1::Choice& choice : training.choices()) {
    lines.push_back({choice.part(), Describe(choice)});
  }
  const std::string scores = HeldOutScores(trained.held_out);
  const int folds = training.options().folds();
  if (!scores.empty())
    lines.push_back({"held out", scores + (folds > 0 ? ", over " + Count(folds, "fold") : "")});
  lines.push_back(
      {"flag", model.has_calibration()
                   ? absl::StrFormat("false-alarm rate %.3g%%, calibrated on %s",
                                     100 * model.calibration().false_alarm_rate(),
                                     Count(model.calibration().ood_scores_size(), "row"))
                   : "not calibrated, as no rows were held out; see farpoint calibrate"});
  return TextTable(lines, 2);
}

}  // namespace farpoint::cli
