#include <algorithm>
#include <cmath>

#include "farpoint/rows.h"
#include "model/gp/piecewise.h"
#include "model/gp/tensors.h"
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
  const int exposure = ExposureColumn(schema);
  for (int i = 0; i < rows; ++i) {
    if (kept.roles(i) == v1::ROW_ROLE_CALIBRATION) continue;
    if (i < kept.weights_size() && !(kept.weights(i) > 0)) return false;
    if (exposure >= 0 && !(ViewOf(kept.inputs())(i, exposure) > 0)) return false;
  }
  return (kept.weights().empty() || kept.weights_size() == rows) &&
         std::ranges::all_of(kept.weights(),
                             [](double w) {
                               return Range{0, 1e15}.Holds(w);
                             }) &&
         std::ranges::all_of(kept.roles(), v1::RowRole_IsValid) &&
         std::ranges::any_of(kept.roles(), [](int role) { return role <= v1::ROW_ROLE_NOVEL; });
}

bool CheckExactGps(const v1::Model& model, Checker& check) {
  constexpr const char* kWhat = "exact GPs";
  constexpr int kMostGps = 8;
  const v1::ExactGps& all = model.exact_gps();
  const int64_t rows = all.points().rows(), inputs = InputCount(model),
                outputs = OutputCount(model.schema());
  check.Require(outputs > 0 && !model.has_memory() && Within(rows, kMaxMemoryRows) &&
                    all.gps_size() <= kMostGps && kModerate.Holds(all.network_share()) &&
                    Range{0, 1}.Holds(all.error_ratio()),
                kWhat);
  for (const v1::ExactGp& gp : all.gps()) {
    const int64_t width = gp.has_rotation() ? gp.rotation().columns() : inputs;
    check.row_flops += 3.0 * rows * (width + outputs);
    check.load_flops += 2.0 * rows * gp.rotation().values_size();
    check.loaded_values += 1.0 * rows * (width + outputs + 16);
    check.Require(Within(width, inputs) && kModerate.Holds(gp.share()) &&
                      (gp.warps().empty() || gp.warps_size() == inputs) &&
                      std::ranges::all_of(gp.warps(), IsFunction),
                  kWhat);
    check.CheckIf(gp.has_rotation(), gp.rotation(), inputs, width, kModerate, kWhat);
    check.Check(gp.weights(), 1, width, kModerate, kWhat);
    check.Check(gp.coefficients(), rows, outputs, kModerate, kWhat);
  }
  return check.Check(all.points(), rows, inputs, kModerate, kWhat) &&
         check.Check(all.base(), inputs + 1, outputs, kModerate, kWhat);
}

}  // namespace

bool CheckMemory(const v1::Model& model, Checker& check) {
  check.Require(!model.has_kept_rows() || AreSound(model.kept_rows(), model.schema()), "kept rows");
  if (model.has_exact_gps()) return CheckExactGps(model, check);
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
                           kPositive.Holds(memory.degrees_of_freedom()) &&
                           kSlack.Holds(memory.search_slack()),
                       "memory") &&
         check.Check(memory.weights(), 1, width, kWeight, "memory's weights") &&
         check.Check(memory.points(), rows, width, {-1e12, 1e12}, "memory's points") &&
         check.Check(memory.residuals(), rows, outputs, kModerate, "memory's residuals") &&
         check.Check(memory.residual_scales(), outputs, kPositive, "memory's residuals");
}

}  // namespace farpoint
