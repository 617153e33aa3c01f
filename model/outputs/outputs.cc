#include "model/outputs/outputs.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "data/table/text.h"
#include "farpoint/rows.h"

namespace farpoint {
namespace {

using Kind = OutputColumn::Kind;

double Absent(const std::vector<double>&) { return kMissing; }
int Absent(const std::vector<int>&) { return -1; }
std::string Absent(const std::vector<std::string>&) { return ""; }

size_t Width(const Output& output, const v1::Schema& schema, const Predictions& answers) {
  if (output.task != v1::TASK_UNSPECIFIED && output.task != schema.task()) return 0;
  switch (output.per) {
    case Output::kRow:
      return 1;
    case Output::kTarget:
      return schema.targets_size();
    case Output::kClass:
      return schema.classes_size();
    case Output::kBlamedInput:
      return answers.blamed;
    case Output::kDetail:
      return answers.detail_names.size();
    case Output::kDetailedTarget:
      return answers.options.detail ? schema.targets_size() : 0;
    case Output::kExplainedRow:
      return answers.reasons > 0;
    case Output::kReason:
      return answers.reasons;
    case Output::kSimilarRow:
      return answers.options.similar;
    case Output::kQuantile:
      return schema.targets_size() * answers.options.quantiles.size();
    case Output::kThreshold:
      return schema.targets_size() * answers.options.above.size();
    case Output::kSetMember:
      return answers.options.sets ? schema.classes_size() : 0;
    case Output::kDecidedRow:
      return !answers.class_costs.empty();
    case Output::kReviewedRow:
      return answers.options.review_cost.has_value();
  }
  return 0;
}

// A value of an input or a target is text only where it may be a category or a class.
Kind KindOf(Output::Type type, const v1::Schema& schema) {
  const auto numeric = [](const v1::Feature& feature) { return feature.categories().empty(); };
  if (type == Output::kCount) return Kind::kCount;
  if (type == Output::kFlag) return Kind::kFlag;
  const bool number =
      type == Output::kNumber || (type == Output::kTargetValue && schema.classes().empty()) ||
      (type == Output::kInputValue && std::ranges::all_of(schema.features(), numeric));
  return number ? Kind::kNumber : Kind::kText;
}

OutputColumn ColumnOf(const OutputView& view, size_t k, const v1::Schema& schema, size_t rows) {
  OutputColumn column{view.ColumnName(k), KindOf(view.output().type, schema)};
  if (column.kind != Kind::kText) {
    column.numbers.resize(rows);
    for (size_t i = 0; i < rows; ++i) column.numbers[i] = view.Number(i, k);
    return column;
  }
  column.texts.resize(rows);
  for (size_t i = 0; i < rows; ++i) {
    column.texts[i] = view.Text(i, k);
    for (size_t next = 1; view.output().joined && next < view.width(); ++next) {
      if (!std::isnan(view.Number(i, next))) column.texts[i] += ';' + view.Text(i, next);
    }
  }
  return column;
}

}  // namespace

OutputView::OutputView(const Output& output, const v1::Schema& schema, const Predictions& answers)
    : output_(&output),
      schema_(&schema),
      answers_(&answers),
      width_(Width(output, schema, answers)) {}

std::string OutputView::ColumnName(size_t k) const {
  std::string name(output_->name);
  if (output_->joined) return name;
  const auto of_target = [&](const std::string& stem, size_t target) {
    return schema_->targets_size() == 1 ? stem : stem + "_" + schema_->targets(target);
  };
  const auto at_level = [&](const std::vector<double>& levels) {
    return of_target(name + "_" + FormatNumber(levels[k % levels.size()]), k / levels.size());
  };
  switch (output_->per) {
    case Output::kTarget:
    case Output::kDetailedTarget:
      return of_target(name, k);
    case Output::kQuantile:
      return at_level(answers_->options.quantiles);
    case Output::kThreshold:
      return at_level(answers_->options.above);
    case Output::kClass:
      return name + "_" + schema_->classes(k);
    case Output::kDetail:
      return answers_->detail_names[k];
    case Output::kBlamedInput:
    case Output::kReason:
    case Output::kSimilarRow:
      return absl::StrCat(name, "_", k + 1);
    default:
      return name;
  }
}

double OutputView::Number(size_t row, size_t k) const {
  const size_t i = row * width_ + k;
  if (const auto* numbers = std::get_if<0>(&output_->member)) return (answers_->**numbers)[i];
  const auto* indices = std::get_if<1>(&output_->member);
  return indices == nullptr || (answers_->**indices)[i] < 0 ? kMissing : (answers_->**indices)[i];
}

std::string OutputView::Text(size_t row, size_t k) const {
  const size_t i = row * width_ + k;
  if (const auto* texts = std::get_if<2>(&output_->member)) return (answers_->**texts)[i];
  const double value = Number(row, k);
  if (std::isnan(value)) return "";
  if (output_->type == Output::kInputName) return schema_->features(static_cast<int>(value)).name();
  return output_->type == Output::kInputValue
             ? SpellValue(schema_->features(answers_->ood_features[i]), value)
             : SpellTarget(*schema_, value);
}

std::string SpellValue(const v1::Feature& feature, double value) {
  if (std::isnan(value)) return "";
  if (feature.categories().empty()) return absl::StrFormat("%.12g", value);
  const bool known = value >= 0 && value < feature.categories_size();
  return known ? feature.categories(static_cast<int>(value)) : "";
}

std::string SpellTarget(const v1::Schema& schema, double value) {
  if (schema.classes().empty()) return SpellValue({}, value);
  return value >= 0 && value < schema.classes_size() ? schema.classes(static_cast<int>(value)) : "";
}

void SizeOutputs(const v1::Schema& schema, Predictions& answers) {
  answers.location.assign(answers.rows * schema.targets_size(), kMissing);
  answers.deviation = answers.location;
  for (const Output& output : kOutputs) {
    const size_t size = answers.rows * Width(output, schema, answers);
    std::visit([&](auto member) { (answers.*member).assign(size, Absent(answers.*member)); },
               output.member);
  }
}

void Predictions::Fail(size_t row, std::string why) {
  const auto blank = [&](auto member) {
    const size_t width = (this->*member).size() / rows;
    std::fill_n((this->*member).begin() + row * width, width, Absent(this->*member));
  };
  for (const Output& output : kOutputs) std::visit(blank, output.member);
  is_ood[row] = 1;
  if (!review.empty()) review[row] = 1;
  error[row] = std::move(why);
}

std::vector<OutputColumn> ToColumns(const v1::Schema& schema, const Predictions& predictions) {
  std::vector<OutputColumn> columns;
  columns.reserve(kOutputs.size());
  std::vector<OutputView> run;  // Outputs that take turns.
  for (auto first = kOutputs.begin(), end = first; first != kOutputs.end(); first = end) {
    run.clear();
    for (; end != kOutputs.end() && end->per == first->per; ++end) {
      if (const OutputView view(*end, schema, predictions); view.width() > 0) run.push_back(view);
    }
    // Messages always have the blamed inputs' values; columns have them only with `detail`.
    const bool hidden =
        first->per == Output::kBlamedInput && !first->joined && !predictions.options.detail;
    for (size_t k = 0; !run.empty() && !hidden && k < (first->joined ? 1 : run[0].width()); ++k) {
      for (const OutputView& view : run) {
        columns.push_back(ColumnOf(view, k, schema, predictions.rows));
      }
    }
  }
  return columns;
}

}  // namespace farpoint
