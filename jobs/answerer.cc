#include "jobs/answerer.h"

namespace farpoint {

Answerer LocalAnswerer(const std::shared_ptr<const Predictor>& predictor, ThreadPool& pool) {
  return {predictor->summary(), size_t{2048} * pool.threads(),
          [&pool, predictor](const Rows& rows, const PredictOptions& options,
                             const RowText&) -> Answerer::Answer {
            FARPOINT_ASSIGN_OR_RETURN(const Predictions predictions,
                                      predictor->Predict(rows, options, &pool));
            return ToColumns(predictor->schema(), predictions);
          }};
}

}  // namespace farpoint
