#include "model/outputs/outputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "farpoint/rows.h"
#include "model/likelihood/likelihood.h"

namespace farpoint {
namespace {

using Kind = OutputColumn::Kind;
using Per = Output::Per;
using P = Predictions;

// A likelihood chooses among these by name.
constexpr std::array kOfLikelihoods = {
    Output{"mean", Per::kTarget, &P::mean},
    Output{"variance", Per::kTarget, &P::variance},
    Output{"variance_parametric", Per::kTarget, &P::variance_parametric},
    Output{"variance_nonparametric", Per::kTarget, &P::variance_nonparametric},
    Output{"variance_propagated", Per::kTarget, &P::variance_propagated},
    Output{"variance_noise", Per::kTarget, &P::variance_noise},
    Output{"lower", Per::kTarget, &P::lower},
    Output{"upper", Per::kTarget, &P::upper},
    Output{"predicted_label", Per::kRow, nullptr, Kind::kText, &P::predicted_class},
    Output{"prob", Per::kClass, &P::probabilities},
    Output{"predictive_entropy", Per::kRow, &P::predictive_entropy},
};

// Every model gives these, after its likelihood's.
constexpr std::array kOfAllModels = {
    Output{"distributional_entropy", Per::kRow, &P::distributional_entropy},
    Output{"ood_score", Per::kRow, &P::ood_score},
    Output{"ood_p_value", Per::kRow, &P::ood_p_value},
    Output{"is_ood", Per::kRow, &P::is_ood, Kind::kFlag},
    Output{"ood_features", Per::kBlamedInput, nullptr, Kind::kText, &P::ood_features},
    Output{"detail", Per::kDetail, &P::detail},
    Output{"imputed", Per::kRow, &P::imputed, Kind::kCount},
};

// What goes with each of `ood_features`. With `detail` they are columns after `error`.
constexpr std::array kOfBlame = {
    Output{"ood_value", Per::kBlamedInput, &P::ood_value},
    Output{"ood_expected", Per::kBlamedInput, &P::ood_expected},
    Output{"ood_share", Per::kBlamedInput, &P::ood_share},
};

constexpr Output kWhyBase{"why_base", Per::kExplainedRow, &P::why_base},
    kWhyFeature{"why_feature", Per::kReason, nullptr, Kind::kText, &P::why_features},
    kWhyEffect{"why_effect", Per::kReason, &P::why_effects},
    kWhyRest{"why_rest", Per::kExplainedRow, &P::why_rest},
    kSimilarRow{"similar_row", Per::kSimilarRow, &P::similar_rows, Kind::kCount},
    kSimilarTarget{"similar_target", Per::kSimilarRow, &P::similar_targets};
constexpr std::array kOfReasons = {kWhyBase, kWhyFeature, kWhyEffect,
                                   kWhyRest, kSimilarRow, kSimilarTarget};

size_t Width(Per per, const v1::Schema& schema, const Predictions& answers) {
  if (per == Per::kTarget) return schema.targets_size();
  if (per == Per::kClass) return schema.classes_size();
  if (per == Per::kBlamedInput) return answers.blamed;
  if (per == Per::kExplainedRow) return answers.reasons > 0;
  if (per == Per::kReason) return answers.reasons;
  if (per == Per::kSimilarRow) return answers.options.similar;
  return per == Per::kDetail ? answers.detail_names.size() : 1;
}

// The name of an output's column k.
std::string Name(const Output& output, int k, const v1::Schema& schema,
                 const Predictions& answers) {
  std::string name(output.name);
  if (output.per == Per::kDetail) return answers.detail_names[k];
  if (output.per == Per::kClass) return name + "_" + schema.classes(k);
  if (output.per == Per::kBlamedInput || output.per == Per::kReason ||
      output.per == Per::kSimilarRow) {
    return absl::StrCat(name, "_", k + 1);
  }
  const bool suffixed = output.per == Per::kTarget && schema.targets_size() > 1;
  return suffixed ? name + "_" + schema.targets(k) : name;
}

OutputColumn Numbers(const Output& output, int k, const v1::Schema& schema,
                     const Predictions& answers) {
  const std::vector<double>& matrix = answers.*output.numbers;
  const size_t width = Width(output.per, schema, answers);
  OutputColumn column{Name(output, k, schema, answers), output.kind};
  column.numbers.resize(matrix.size() / width);
  for (size_t i = 0; i < column.numbers.size(); ++i) column.numbers[i] = matrix[i * width + k];
  return column;
}

// The names that a row's indices stand for, joined by semicolons.
OutputColumn Names(const Output& output, const v1::Schema& schema, const Predictions& answers) {
  const std::vector<int>& indices = answers.*output.indices;
  const size_t width = Width(output.per, schema, answers);
  OutputColumn column{std::string(output.name), output.kind};
  column.texts.resize(answers.rows);
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0) continue;
    std::string& text = column.texts[i / width];
    if (i % width > 0) text += ';';
    text += output.per == Per::kBlamedInput ? schema.features(indices[i]).name()
                                            : schema.classes(indices[i]);
  }
  return column;
}

template <typename Spell>
OutputColumn Texts(std::string name, size_t rows, const Spell& spell) {
  OutputColumn column{std::move(name), Kind::kText, {}, std::vector<std::string>(rows)};
  for (size_t i = 0; i < rows; ++i) column.texts[i] = spell(i);
  return column;
}

// The columns of the input that is k-th to blame. Where it may be a category, its values are text.
void AddBlame(int k, const v1::Schema& schema, const Predictions& answers,
              std::vector<OutputColumn>& columns) {
  const auto texts = [&](std::string name, const auto& spell) {
    return Texts(std::move(name), answers.rows, [&](size_t i) {
      const int feature = answers.ood_features[i * answers.blamed + k];
      return feature < 0 ? "" : spell(schema.features(feature), i);
    });
  };
  columns.push_back(texts(absl::StrCat("ood_feature_", k + 1),
                          [](const v1::Feature& feature, size_t) { return feature.name(); }));
  const bool categories = std::ranges::any_of(
      schema.features(), [](const v1::Feature& feature) { return !feature.categories().empty(); });
  for (const Output& output : kOfBlame) {
    const OutputColumn column = Numbers(output, k, schema, answers);
    const auto spell = [&](const v1::Feature& feature, size_t i) {
      return SpellValue(feature, column.numbers[i]);
    };
    const bool text = categories && output.numbers != &P::ood_share;
    columns.push_back(text ? texts(column.name, spell) : column);
  }
}

void AddWhy(const v1::Schema& schema, const Predictions& answers,
            std::vector<OutputColumn>& columns) {
  columns.push_back(Numbers(kWhyBase, 0, schema, answers));
  for (int k = 0; k < answers.reasons; ++k) {
    columns.push_back(Texts(Name(kWhyFeature, k, schema, answers), answers.rows, [&](size_t i) {
      const int feature = answers.why_features[i * answers.reasons + k];
      return feature < 0 ? "" : schema.features(feature).name();
    }));
    columns.push_back(Numbers(kWhyEffect, k, schema, answers));
  }
  columns.push_back(Numbers(kWhyRest, 0, schema, answers));
}

// The columns of the k-th most similar row. A class is text, and a guard's targets are absent.
void AddSimilar(int k, const v1::Schema& schema, const Predictions& answers,
                std::vector<OutputColumn>& columns) {
  columns.push_back(Numbers(kSimilarRow, k, schema, answers));
  const OutputColumn target = Numbers(kSimilarTarget, k, schema, answers);
  const auto spell = [&](size_t i) { return SpellTarget(schema, target.numbers[i]); };
  columns.push_back(schema.classes().empty() ? target : Texts(target.name, answers.rows, spell));
}

}  // namespace

std::string SpellValue(const v1::Feature& feature, double value) {
  if (std::isnan(value) || feature.kind() == v1::FEATURE_KIND_IGNORED) return "";
  if (!feature.categories().empty()) {
    return value >= 0 && value < feature.categories_size()
               ? feature.categories(static_cast<int>(value))
               : "";
  }
  return absl::StrFormat("%.12g", value);
}

std::string SpellTarget(const v1::Schema& schema, double value) {
  if (schema.classes().empty()) return SpellValue({}, value);
  return value >= 0 && value < schema.classes_size() ? schema.classes(static_cast<int>(value)) : "";
}

std::vector<Output> OutputsOf(const v1::Schema& schema) {
  std::vector<Output> outputs;
  outputs.reserve(kOfLikelihoods.size() + kOfAllModels.size());
  for (const std::string_view name : LikelihoodOf(schema).traits().columns) {
    outputs.push_back(*std::ranges::find(kOfLikelihoods, name, &Output::name));
  }
  outputs.insert(outputs.end(), kOfAllModels.begin(), kOfAllModels.end());
  return outputs;
}

void SizeOutputs(const v1::Schema& schema, Predictions& answers) {
  answers.error.resize(answers.rows);
  answers.location.assign(answers.rows * schema.targets_size(), kMissing);
  answers.deviation = answers.location;
  const auto make_room = [&](const Output& output) {
    const size_t size = answers.rows * Width(output.per, schema, answers);
    if (output.numbers != nullptr) (answers.*output.numbers).assign(size, kMissing);
    if (output.indices != nullptr) (answers.*output.indices).assign(size, -1);
  };
  std::ranges::for_each(OutputsOf(schema), make_room);
  std::ranges::for_each(kOfBlame, make_room);
  std::ranges::for_each(kOfReasons, make_room);
}

void Predictions::Fail(size_t row, std::string why) {
  const auto blank = [&](auto& matrix, auto absent) {
    std::fill_n(matrix.begin() + row * (matrix.size() / rows), matrix.size() / rows, absent);
  };
  const auto blank_output = [&](const Output& output) {
    if (output.numbers != nullptr) blank(this->*output.numbers, kMissing);
    if (output.indices != nullptr) blank(this->*output.indices, -1);
  };
  std::ranges::for_each(kOfLikelihoods, blank_output);
  std::ranges::for_each(kOfAllModels, blank_output);
  std::ranges::for_each(kOfBlame, blank_output);
  std::ranges::for_each(kOfReasons, blank_output);
  is_ood[row] = 1;
  error[row] = std::move(why);
}

std::vector<OutputColumn> ToColumns(const v1::Schema& schema, const Predictions& predictions) {
  const std::vector<Output> outputs = OutputsOf(schema);
  std::vector<OutputColumn> columns;
  columns.reserve(outputs.size() + 1);
  // With several targets, all of one target's columns come before the next target's.
  const auto first_shared = std::ranges::find_if(
      outputs, [](const Output& output) { return output.per != Per::kTarget; });
  for (int t = 0; t < schema.targets_size(); ++t) {
    for (auto output = outputs.begin(); output != first_shared; ++output) {
      columns.push_back(Numbers(*output, t, schema, predictions));
    }
  }
  for (const Output& output : std::span(first_shared, outputs.end())) {
    const int width =
        static_cast<int>(Width(output.per, schema, predictions) -
                         (output.per == Per::kDetail ? predictions.later_details : 0));
    if (output.indices != nullptr && width > 0)
      columns.push_back(Names(output, schema, predictions));
    for (int k = 0; output.numbers != nullptr && k < width; ++k) {
      columns.push_back(Numbers(output, k, schema, predictions));
    }
  }
  columns.push_back({"error", Kind::kText, {}, predictions.error});
  for (int k = 0; predictions.options.detail && k < predictions.blamed; ++k) {
    AddBlame(k, schema, predictions, columns);
  }
  const Output& detail = *std::ranges::find(outputs, Per::kDetail, &Output::per);
  const int details = static_cast<int>(predictions.detail_names.size());
  for (int k = details - static_cast<int>(predictions.later_details); k < details; ++k) {
    columns.push_back(Numbers(detail, k, schema, predictions));
  }
  if (predictions.reasons > 0) AddWhy(schema, predictions, columns);
  for (int k = 0; k < predictions.options.similar; ++k) AddSimilar(k, schema, predictions, columns);
  return columns;
}

}  // namespace farpoint
