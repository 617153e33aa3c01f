#pragma once

#include <cstddef>

#include "farpoint/predictor.h"
#include "farpoint/status.h"

namespace farpoint::server {

enum class ReplyForm {
  kColumns,   // Packed columns or tensors.
  kMessages,  // A Prediction for each row.
  kJson,      // An object for each row.
};

// An upper estimate of the memory that answering takes, from the predictions to the reply's bytes.
class AnswerSize {
 public:
  // Fails if the options do not suit the model.
  static absl::StatusOr<AnswerSize> Of(const Predictor& predictor, const PredictOptions& options);

  size_t Bytes(size_t rows, ReplyForm form) const;

 private:
  // Of a row's answer.
  size_t columns_ = 0, name_bytes_ = 0;
  size_t texts_ = 0, text_bytes_ = 0;
  size_t map_entries_ = 0;
  size_t inner_fields_ = 0;  // Of the messages inside a Prediction, such as Blame.
};

// The memory that the errors of `predictions` add to that.
size_t ErrorBytes(const Predictions& predictions);

}  // namespace farpoint::server
