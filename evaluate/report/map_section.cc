#include "evaluate/report/map_section.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "evaluate/report/samples.h"

namespace farpoint {

absl::StatusOr<Json> MapSection(const Predictor& predictor, const Batch& batch,
                                const Indices& rows) {
  const v1::Schema& schema = predictor.schema();
  constexpr int kMapSide = 96;
  const size_t width = batch.inputs.width;
  if (schema.has_image() || width > 2 || (width == 1 && schema.targets().empty())) return Json();
  std::vector<std::pair<double, double>> ranges;
  std::vector<bool> whole;
  for (size_t d = 0; d < width; ++d) {
    const std::vector<double> values = Sorted(batch.inputs.values, rows, width, d);
    const double low = SortedQuantile(values, 0.002), high = SortedQuantile(values, 0.998);
    const v1::Feature& feature = schema.features(static_cast<int>(d));
    const bool number =
        feature.categories().empty() && feature.kind() == v1::FEATURE_KIND_UNSPECIFIED;
    if (!number || !(low < high)) return Json();
    whole.push_back(std::ranges::all_of(values, [](double x) { return x == std::round(x); }));
    ranges.emplace_back(low - (high - low) / 3, high + (high - low) / 3);
  }
  const int side = width == 1 ? 4 * kMapSide : kMapSide;
  Rows grid{width};
  for (int cell = 0; cell < (width == 1 ? side : side * side); ++cell) {
    for (size_t d = 0; d < width; ++d) {
      const int step = d == 0 ? cell % side : cell / side;
      const double x = std::lerp(ranges[d].first, ranges[d].second, (step + 0.5) / side);
      grid.values.push_back(whole[d] ? std::round(x) : x);
    }
  }
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers, predictor.Predict(grid));
  const auto column = [&](const std::vector<double>& matrix, size_t index = 0) {
    std::vector<double> values;
    for (size_t i = index; i < matrix.size(); i += matrix.size() / answers.rows) {
      values.push_back(matrix[i]);
    }
    return values;
  };
  Json map = {{"side", side},
              {"ranges", ranges},
              {"variance", column(answers.variance_nonparametric)},
              {"flagged", answers.is_ood},
              {"points", Json::array()}};
  if (schema.task() == v1::TASK_REGRESSION) {
    map["mean"] = column(answers.mean);
    map["lower"] = column(answers.lower);
    map["upper"] = column(answers.upper);
  } else if (schema.classes_size() == 2) {
    map["mean"] = column(answers.probabilities, 1);
  } else {
    map["mean"] = answers.predicted_class;
  }
  for (const size_t row : Thin(rows)) {
    const double target = batch.targets.width > 0 ? batch.targets[row][0] : kMissing;
    map["points"].push_back(
        {{"x", batch.inputs[row][0]}, {"y", width == 1 ? target : batch.inputs[row][1]}});
  }
  return map;
}

}  // namespace farpoint
