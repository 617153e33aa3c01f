#include "farpoint/predictions.h"

#include <algorithm>
#include <cmath>

#include "farpoint/rows.h"

namespace farpoint {
namespace {

using Kind = OutputColumn::Kind;

OutputColumn Numbers(std::string name, const std::vector<double>& matrix, size_t column = 0,
                     size_t columns = 1, Kind kind = Kind::kNumber) {
  OutputColumn output{std::move(name), kind};
  output.numbers.resize(matrix.size() / columns);
  for (size_t i = 0; i < output.numbers.size(); ++i) {
    output.numbers[i] = matrix[i * columns + column];
  }
  return output;
}

void AddRegression(const v1::Schema& schema, const Predictions& p,
                   std::vector<OutputColumn>& columns) {
  const int targets = schema.targets_size();
  for (int t = 0; t < targets; ++t) {
    const auto add = [&](const char* name, const std::vector<double>& matrix) {
      columns.push_back(
          Numbers(targets == 1 ? name : name + ("_" + schema.targets(t)), matrix, t, targets));
    };
    add("mean", p.mean);
    add("variance", p.variance);
    add("variance_parametric", p.variance_parametric);
    add("variance_nonparametric", p.variance_nonparametric);
    add("variance_propagated", p.variance_propagated);
    add("variance_noise", p.variance_noise);
    add("lower", p.lower);
    add("upper", p.upper);
  }
}

void AddClassification(const v1::Schema& schema, const Predictions& p,
                       std::vector<OutputColumn>& columns) {
  OutputColumn& labels = columns.emplace_back(OutputColumn{"predicted_label", Kind::kText});
  for (const int index : p.predicted_class) {
    labels.texts.push_back(index < 0 ? "" : schema.classes(index));
  }
  for (int c = 0; c < schema.classes_size(); ++c) {
    columns.push_back(
        Numbers("prob_" + schema.classes(c), p.probabilities, c, schema.classes_size()));
  }
  columns.push_back(Numbers("predictive_entropy", p.predictive_entropy));
  columns.push_back(Numbers("variance_parametric", p.variance_parametric));
  columns.push_back(Numbers("variance_nonparametric", p.variance_nonparametric));
  columns.push_back(Numbers("variance_propagated", p.variance_propagated));
}

OutputColumn BlamedFeatures(const v1::Schema& schema, const Predictions& p) {
  OutputColumn column{"ood_features", Kind::kText, {}, std::vector<std::string>(p.rows)};
  for (size_t i = 0; i < p.ood_features.size(); ++i) {
    if (p.ood_features[i] < 0) continue;
    std::string& text = column.texts[i / p.blamed];
    if (i % p.blamed > 0) text += ';';
    text += schema.features(p.ood_features[i]).name();
  }
  return column;
}

}  // namespace

void Predictions::Fail(size_t row, std::string why) {
  const auto blank = [&](auto& matrix, auto absent) {
    std::fill_n(matrix.begin() + row * (matrix.size() / rows), matrix.size() / rows, absent);
  };
  for (std::vector<double>* matrix :
       {&distributional_entropy, &ood_score, &ood_p_value, &imputed, &variance_parametric,
        &variance_nonparametric, &variance_propagated, &mean, &variance, &variance_noise, &lower,
        &upper, &probabilities, &predictive_entropy, &detail}) {
    blank(*matrix, kMissing);
  }
  blank(predicted_class, -1);
  blank(ood_features, -1);
  is_ood[row] = 1;
  error[row] = std::move(why);
}

std::vector<OutputColumn> ToColumns(const v1::Schema& schema, const Predictions& predictions) {
  std::vector<OutputColumn> columns;
  columns.reserve(16);
  if (schema.task() == v1::TASK_REGRESSION) {
    AddRegression(schema, predictions, columns);
  } else {
    AddClassification(schema, predictions, columns);
  }
  columns.push_back(Numbers("distributional_entropy", predictions.distributional_entropy));
  columns.push_back(Numbers("ood_score", predictions.ood_score));
  columns.push_back(Numbers("ood_p_value", predictions.ood_p_value));
  columns.push_back(Numbers("is_ood", predictions.is_ood, 0, 1, Kind::kFlag));
  if (predictions.blamed > 0) columns.push_back(BlamedFeatures(schema, predictions));
  const std::vector<std::string>& details = predictions.detail_names;
  for (size_t k = 0; k < details.size(); ++k) {
    columns.push_back(Numbers(details[k], predictions.detail, k, details.size()));
  }
  columns.push_back(Numbers("imputed", predictions.imputed, 0, 1, Kind::kCount));
  columns.push_back({"error", Kind::kText, {}, predictions.error});
  return columns;
}

}  // namespace farpoint
