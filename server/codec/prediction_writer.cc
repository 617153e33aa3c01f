#include "server/codec/prediction_writer.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/str_split.h"

namespace farpoint::server {

PredictionWriter::PredictionWriter(const v1::Schema& schema, const Predictions& from)
    : from_(from) {
  for (const Output& output : kOutputs) {
    const OutputView view(output, schema, from);
    if (view.width() == 0) continue;
    Mapping& mapping = mappings_.emplace_back(Mapping{view});
    const google::protobuf::Descriptor* message = v1::Prediction::descriptor();
    for (const auto name :
         absl::StrSplit(std::string(output.field.empty() ? output.name : output.field), '.')) {
      message =
          mapping.path.emplace_back(message->FindFieldByName(std::string{name}))->message_type();
    }
    for (int k = 0; mapping.path[0]->is_map() && k < view.width(); ++k) {
      mapping.keys.push_back(output.per == Output::kClass ? schema.classes(k) : view.ColumnName(k));
    }
  }
}

void PredictionWriter::Write(size_t row, v1::Prediction& to) const {
  if (!from_.error[row].empty()) {
    to.set_is_ood(true);
    if (!from_.review.empty()) to.set_review(true);
    return to.set_error(from_.error[row]);
  }
  for (const Mapping& mapping : mappings_) {
    for (size_t k = 0; k < mapping.view.width(); ++k) WriteEntry(mapping, row, k, to);
  }
}

void PredictionWriter::WriteEntry(const Mapping& mapping, size_t row, size_t k,
                                  v1::Prediction& to) {
  using Field = google::protobuf::FieldDescriptor;
  const double number = mapping.view.Number(row, k);
  if (std::isnan(number)) return;
  const Field* field = mapping.path.back();
  if (field->is_map()) {  // Reflection on a map is slow.
    const bool detail = field->number() == v1::Prediction::kDetailFieldNumber;
    (*(detail ? to.mutable_detail() : to.mutable_probabilities()))[mapping.keys[k]] = number;
    return;
  }
  google::protobuf::Message* message = &to;
  for (const Field* part : std::span(mapping.path).first(mapping.path.size() - 1)) {
    const google::protobuf::Reflection& parts = *message->GetReflection();
    message = !part->is_repeated()                  ? parts.MutableMessage(message, part)
              : k < parts.FieldSize(*message, part) ? parts.MutableRepeatedMessage(message, part, k)
                                                    : parts.AddMessage(message, part);
  }
  const google::protobuf::Reflection& fields = *message->GetReflection();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_STRING:
      return field->is_repeated() ? fields.AddString(message, field, mapping.view.Text(row, k))
                                  : fields.SetString(message, field, mapping.view.Text(row, k));
    case Field::CPPTYPE_BOOL:
      return fields.SetBool(message, field, number != 0);
    case Field::CPPTYPE_INT32:
      return fields.SetInt32(message, field, static_cast<int>(number));
    case Field::CPPTYPE_UINT32:
      return fields.SetUInt32(message, field,
                              static_cast<uint32_t>(std::min<double>(number, UINT32_MAX)));
    default:
      return field->is_repeated() ? fields.AddDouble(message, field, number)
                                  : fields.SetDouble(message, field, number);
  }
}

}  // namespace farpoint::server
