#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "data/table/row_decoder.h"
#include "farpoint/predictor.h"
#include "server/core/answer_size.h"
#include "server/monitoring/metrics.h"

namespace farpoint::server {

// One loaded version of a model, with all that answering needs.
struct ServedModel {
  ServedModel(std::string model_name, int64_t model_version,
              std::shared_ptr<const Predictor> model_predictor);

  std::string name;
  int64_t version;
  std::shared_ptr<const Predictor> predictor;
  RowDecoder decoder;  // It lets gaps through: the predictor knows whether a request allows them.
  // Rows that take about a millisecond, as timed on loading. A request of no more is small.
  size_t chunk_rows;
  // Towards the limits, a row counts once for every 64 values that it takes or gives.
  size_t row_weight;
  AnswerSize plain_answer;  // Without options that add columns.
  size_t summary_bytes;     // In memory.
  RequestMetrics requests;
  AnswerMetrics answers;
};

// Whoever holds a handle keeps the model alive, even after it is unloaded.
using ModelHandle = std::shared_ptr<const ServedModel>;

}  // namespace farpoint::server
