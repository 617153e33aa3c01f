#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/v1/prediction.pb.h"
#include "model/outputs/outputs.h"

namespace farpoint::server {

// Writes each of kOutputs to its field of Prediction.
class PredictionWriter {
 public:
  // Both must outlive this.
  PredictionWriter(const v1::Schema& schema, const Predictions& from);

  void Write(size_t row, v1::Prediction& to) const;

 private:
  struct Mapping {
    OutputView view;
    std::vector<const google::protobuf::FieldDescriptor*> path;
    std::vector<std::string> keys;  // Of a map.
  };

  static void WriteEntry(const Mapping& mapping, size_t row, size_t k, v1::Prediction& to);

  const Predictions& from_;
  std::vector<Mapping> mappings_;
};

}  // namespace farpoint::server
