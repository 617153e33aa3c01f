#include "server/prediction_writer.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <string>

namespace farpoint::server {
namespace {

using Per = Output::Per;

template <typename T>
std::span<const T> RowOf(const std::vector<T>& matrix, size_t rows, size_t row) {
  const size_t width = matrix.size() / rows;
  return std::span(matrix).subspan(row * width, width);
}

template <typename Names>
void Name(std::span<const double> numbers, const Names& names,
          google::protobuf::Map<std::string, double>& map) {
  for (size_t i = 0; i < numbers.size(); ++i) map[names[i]] = numbers[i];
}

}  // namespace

PredictionWriter::PredictionWriter(const v1::Schema& schema, const Predictions& from)
    : schema_(schema), from_(from) {
  for (const Output& output : OutputsOf(schema)) {
    const std::string name(output.per == Per::kClass ? "probabilities" : output.name);
    const Field* field = v1::Prediction::descriptor()->FindFieldByName(name);
    if (field) outputs_.emplace_back(output, field);
  }
}

void PredictionWriter::Write(size_t row, v1::Prediction& to) const {
  if (!from_.error[row].empty()) {
    to.set_is_ood(true);
    return to.set_error(from_.error[row]);
  }
  for (const auto& [output, field] : outputs_) {
    output.numbers ? WriteNumbers(output, field, row, to) : WriteNames(output, row, to);
  }
  WriteBlame(row, to);
  WriteReasons(row, to);
}

void PredictionWriter::WriteNumbers(const Output& output, const Field* field, size_t row,
                                    v1::Prediction& to) const {
  const std::span<const double> numbers = RowOf(from_.*output.numbers, from_.rows, row);
  if (output.per == Per::kClass)
    return Name(numbers, schema_.classes(), *to.mutable_probabilities());
  if (output.per == Per::kDetail) return Name(numbers, from_.detail_names, *to.mutable_detail());
  const google::protobuf::Reflection& fields = *v1::Prediction::GetReflection();
  for (const double number : numbers) {
    if (field->is_repeated()) {
      fields.AddDouble(&to, field, number);
    } else if (std::isnan(number)) {
      continue;
    } else if (output.kind == OutputColumn::Kind::kFlag) {
      fields.SetBool(&to, field, number != 0);
    } else if (output.kind == OutputColumn::Kind::kCount) {
      fields.SetInt32(&to, field, static_cast<int>(number));
    } else {
      fields.SetDouble(&to, field, number);
    }
  }
}

void PredictionWriter::WriteNames(const Output& output, size_t row, v1::Prediction& to) const {
  for (const int index : RowOf(from_.*output.indices, from_.rows, row)) {
    if (index < 0) continue;
    if (output.per == Per::kBlamedInput) {
      to.add_ood_features(schema_.features(index).name());
    } else {
      to.set_predicted_label(schema_.classes(index));
    }
  }
}

void PredictionWriter::WriteBlame(size_t row, v1::Prediction& to) const {
  for (size_t i = row * from_.blamed; i < (row + 1) * from_.blamed; ++i) {
    if (from_.ood_features[i] < 0) continue;
    const v1::Feature& feature = schema_.features(from_.ood_features[i]);
    v1::Blame& blame = *to.add_blame();
    blame.set_feature(feature.name());
    blame.set_value(SpellValue(feature, from_.ood_value[i]));
    blame.set_expected(SpellValue(feature, from_.ood_expected[i]));
    blame.set_share(from_.ood_share[i]);
  }
}

void PredictionWriter::WriteReasons(size_t row, v1::Prediction& to) const {
  if (from_.reasons > 0) {
    to.mutable_why()->set_base(from_.why_base[row]);
    to.mutable_why()->set_rest(from_.why_rest[row]);
  }
  for (size_t i = row * from_.reasons; i < (row + 1) * from_.reasons; ++i) {
    v1::InputEffect& effect = *to.mutable_why()->add_effects();
    effect.set_feature(schema_.features(from_.why_features[i]).name());
    effect.set_effect(from_.why_effects[i]);
  }
  const size_t count = from_.options.similar;
  for (size_t i = row * count; i < (row + 1) * count && !std::isnan(from_.similar_rows[i]); ++i) {
    v1::Similar& similar = *to.add_similar();
    similar.set_row(static_cast<uint32_t>(std::min<double>(from_.similar_rows[i], UINT32_MAX)));
    similar.set_target(SpellTarget(schema_, from_.similar_targets[i]));
  }
}

}  // namespace farpoint::server
