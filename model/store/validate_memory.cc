#include "farpoint/rows.h"
#include "model/store/checker.h"
#include "model/store/shapes.h"
#include "model/store/validate.h"

namespace farpoint {

bool CheckMemory(const v1::Model& model, Checker& check) {
  if (const v1::KeptRows& kept = model.kept_rows(); model.has_kept_rows()) {
    const auto has_shape = [&](const v1::Tensor& tensor, int64_t columns) {
      return tensor.rows() == kept.numbers_size() && tensor.columns() == columns &&
             tensor.values_size() == tensor.rows() * columns;
    };
    check.Require(has_shape(kept.inputs(), RowWidth(model.schema())) &&
                      has_shape(kept.targets(), model.schema().targets_size()),
                  "kept rows");
  }
  if (!model.has_memory()) return check.status().ok();

  const v1::Memory& memory = model.memory();
  const int64_t rows = memory.points().rows(), outputs = OutputCount(model.schema());
  const int64_t width = InputCount(model) + outputs;
  constexpr Range kWeight{0, 1e3};  // Times the largest input, float32 still holds its square.
  check.row_flops += 3.0 * rows * width;
  check.loaded_values += 1.0 * rows * width;
  return check.Require(outputs > 0 && Within(rows, kMaxMemoryRows) &&
                           Within(memory.neighbours(), std::min<int64_t>(rows, kMaxNeighbours)) &&
                           kPositive.Holds(memory.signal()) && kPositive.Holds(memory.noise()) &&
                           kPositive.Holds(memory.degrees_of_freedom()),
                       "memory") &&
         check.Check(memory.weights(), 1, width, kWeight, "memory's weights") &&
         check.Check(memory.points(), rows, width, {-1e12, 1e12}, "memory's points") &&
         check.Check(memory.residuals(), rows, outputs, kModerate, "memory's residuals") &&
         check.Check(memory.residual_scales(), outputs, kPositive, "memory's residuals");
}

}  // namespace farpoint
