#include <algorithm>
#include <cmath>

#include "farpoint/rows.h"
#include "model/store/checker.h"
#include "model/store/shapes.h"
#include "model/store/validate.h"

namespace farpoint {
namespace {

// Whether each value is a gap, a number, or one of its column's `kinds`.
template <typename Kinds>
bool HoldsRows(const v1::Tensor& table, int64_t rows, int64_t columns, const Kinds& kinds) {
  if (table.rows() != rows || (rows > 0 && table.columns() != columns) ||
      table.values_size() != rows * columns) {
    return false;
  }
  for (int i = 0; i < table.values_size(); ++i) {
    const double value = table.values(i);
    const int count = kinds(static_cast<int>(i % columns));
    if (std::isinf(value) || (count > 0 && value != kUnseen && (value < 0 || value >= count))) {
      return false;
    }
  }
  return true;
}

bool AreSound(const v1::KeptRows& kept, const v1::Schema& schema) {
  const int rows = kept.numbers_size(), targets = schema.targets_size();
  const auto categories = [&](int j) { return schema.features(j).categories_size(); };
  if (schema.has_image() || kept.roles_size() != rows ||
      (!kept.groups().empty() && kept.groups_size() != rows) || kept.faults().rows() < 0 ||
      !HoldsRows(kept.inputs(), rows, schema.features_size(), categories) ||
      !HoldsRows(kept.faults(), kept.faults().rows(), schema.features_size(), categories) ||
      !HoldsRows(kept.targets(), rows, targets, [&](int) { return schema.classes_size(); })) {
    return false;
  }
  // Only a row that does nothing but calibrate may lack its target.
  for (int i = 0; i < kept.targets().values_size(); ++i) {
    const double y = kept.targets().values(i);
    const bool absent = std::isnan(y) || (y == kUnseen && !schema.classes().empty());
    if (absent && kept.roles(i / targets) != v1::ROW_ROLE_CALIBRATION) return false;
  }
  return std::ranges::all_of(kept.roles(), v1::RowRole_IsValid) &&
         std::ranges::any_of(kept.roles(), [](int role) { return role <= v1::ROW_ROLE_NOVEL; });
}

}  // namespace

bool CheckMemory(const v1::Model& model, Checker& check) {
  check.Require(!model.has_kept_rows() || AreSound(model.kept_rows(), model.schema()), "kept rows");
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
