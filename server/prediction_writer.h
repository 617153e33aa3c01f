#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/v1/prediction.pb.h"
#include "model/outputs/outputs.h"

namespace farpoint::server {

// Writes each output of the model's table to the field of Prediction that has its name.
class PredictionWriter {
 public:
  // Both must outlive this.
  PredictionWriter(const v1::Schema& schema, const Predictions& from);

  void Write(size_t row, v1::Prediction& to) const;

 private:
  using Field = google::protobuf::FieldDescriptor;

  void WriteNumbers(const Output& output, const Field* field, size_t row, v1::Prediction& to) const;
  void WriteNames(const Output& output, size_t row, v1::Prediction& to) const;
  void WriteBlame(size_t row, v1::Prediction& to) const;
  void WriteReasons(size_t row, v1::Prediction& to) const;

  const v1::Schema& schema_;
  const Predictions& from_;
  std::vector<std::pair<Output, const Field*>> outputs_;
};

}  // namespace farpoint::server
