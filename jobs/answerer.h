#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "farpoint/output_column.h"
#include "farpoint/predictor.h"

namespace farpoint {

// A local or a served model.
struct Answerer {
  using Answer = absl::StatusOr<std::vector<OutputColumn>>;

  v1::ModelSummary summary;
  size_t batch_rows = 0;
  std::function<Answer(const Rows&, const PredictOptions&, const RowText&)> answer;
  bool served = false;
  std::vector<std::string> id_columns;  // For a server that logs rows: where their IDs may be.
};

// `pool` must outlive it.
Answerer LocalAnswerer(const std::shared_ptr<const Predictor>& predictor, ThreadPool& pool);

}  // namespace farpoint
