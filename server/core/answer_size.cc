#include "server/core/answer_size.h"

#include <algorithm>
#include <string>

#include "model/outputs/outputs.h"

namespace farpoint::server {
namespace {

// A value lies in the predictions, in their columns, in the reply, and in its bytes.
constexpr size_t kCopies = 4;
constexpr size_t kNumber = 8, kText = 32;
constexpr size_t kColumn = 512;  // Its name and its arrays, in all copies.
// Prediction, with an array for each field. A map's entry has a node, a bucket and a copy of its
// key.
constexpr size_t kMessage = 512, kMessageField = 48, kMapEntry = 112, kInnerField = 192;
constexpr size_t kJsonValue = 28;  // The longest number, with its key's quotes and punctuation.

size_t Longest(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  size_t longest = 0;
  for (const std::string& text : texts) longest = std::max(longest, text.size());
  return longest;
}

// Of an entry, with the separator that may follow it.
size_t LongestText(Output::Type type, const v1::Schema& schema) {
  if (type == Output::kClassName || type == Output::kTargetValue)
    return Longest(schema.classes()) + 1;
  if (type != Output::kInputName && type != Output::kInputValue) return 0;
  size_t longest = 0;
  for (const v1::Feature& feature : schema.features()) {
    longest = std::max(longest, type == Output::kInputName ? feature.name().size()
                                                           : Longest(feature.categories()));
  }
  return longest + 1;
}

}  // namespace

absl::StatusOr<AnswerSize> AnswerSize::Of(const Predictor& predictor,
                                          const PredictOptions& options) {
  const v1::Schema& schema = predictor.schema();
  FARPOINT_ASSIGN_OR_RETURN(const Predictions none, predictor.Prepare({}, options));
  AnswerSize size;
  for (const OutputColumn& column : ToColumns(schema, none)) {
    ++size.columns_;
    size.name_bytes_ += column.name.size();
    size.texts_ += column.kind == OutputColumn::Kind::kText;
  }
  for (const Output& output : kOutputs) {
    const size_t width = OutputView(output, schema, none).width();
    if (width == 0) continue;
    size.text_bytes_ += width * LongestText(output.type, schema);
    if (output.field == "probabilities" || output.name == "detail") size.map_entries_ += width;
    if (output.field.find('.') != std::string_view::npos) size.inner_fields_ += width;
  }
  return size;
}

size_t AnswerSize::Bytes(size_t rows, ReplyForm form) const {
  const size_t values = columns_ * kNumber + texts_ * kText + text_bytes_;
  size_t row = kCopies * values;
  if (form == ReplyForm::kMessages) {
    row = values + 2 * text_bytes_ + kMessage + columns_ * kMessageField +
          map_entries_ * kMapEntry + 2 * name_bytes_ + inner_fields_ * kInnerField;
  } else if (form == ReplyForm::kJson) {
    // The text grows by doubling.
    row = 2 * values + 2 * (columns_ * kJsonValue + name_bytes_ + text_bytes_);
  }
  return columns_ * kColumn + rows * row;
}

size_t ErrorBytes(const Predictions& predictions) {
  size_t bytes = 0;
  for (const std::string& error : predictions.error) bytes += error.size();
  return (kCopies + 1) * bytes;  // The rows have one too.
}

}  // namespace farpoint::server
