#include "model/features/fit.h"

#include <algorithm>
#include <cmath>

#include "model/features/training_set.h"
#include "model/gp/cholesky.h"
#include "model/gp/tensors.h"
#include "model/store/shapes.h"
#include "model/table/text.h"

namespace farpoint {
namespace {

struct Standard {
  double centre = 0, scale = 1;
};

absl::StatusOr<Standard> Standardise(const Rows& table, size_t column, const Indices& rows,
                                     const std::string& name) {
  double count = 0, mean = 0, squares = 0;  // Welford's running sums.
  for (const size_t row : rows) {
    const double value = table[row][column];
    if (std::isnan(value)) continue;
    const double gap = value - mean;
    mean += gap / ++count;
    squares += gap * (value - mean);
  }
  if (!std::isfinite(squares)) {
    return Invalid("column ", Quote(name), " holds numbers too large to use");
  }
  const double deviation = std::sqrt(squares / count);
  if (deviation > kRounding * std::abs(mean)) return Standard{mean, deviation};
  // In a constant column a change of 1% counts as one deviation.
  return Standard{mean, std::abs(mean) > 1e-100 ? 0.01 * std::abs(mean) : 1};
}

}  // namespace

absl::StatusOr<v1::Scaling> FitScaling(const Dataset& data, const Indices& rows) {
  v1::Scaling scaling;
  const auto add_input = [&](Standard standard) {
    scaling.add_input_centre(standard.centre);
    scaling.add_input_scale(standard.scale);
  };
  for (int i = 0; i < ValueCount(data.schema.image()); ++i) add_input({0, 255});
  for (int j = 0; j < data.schema.features_size(); ++j) {
    const v1::Feature& feature = data.schema.features(j);
    if (feature.categories().empty()) {
      FARPOINT_ASSIGN_OR_RETURN(const Standard standard,
                                Standardise(data.inputs, j, rows, feature.name()));
      add_input(standard);
      continue;
    }
    // Indicators are centred but not scaled, or a rare category would dwarf the numbers.
    std::vector<double> counts(feature.categories_size());
    double present = 0;
    for (const size_t row : rows) {
      if (!(data.inputs[row][j] >= 0)) continue;
      ++counts[static_cast<size_t>(data.inputs[row][j])];
      ++present;
    }
    for (const double count : counts) add_input({count / std::max(present, 1.0), 1});
  }
  for (int t = 0; t < NumericTargets(data.schema); ++t) {
    FARPOINT_ASSIGN_OR_RETURN(const Standard standard,
                              Standardise(data.targets, t, rows, data.schema.targets(t)));
    scaling.add_target_centre(standard.centre);
    scaling.add_target_scale(standard.scale);
  }
  return scaling;
}

// With precision matrix P, a column's inputs b have the conditional mean -P_bb⁻¹ P_b,rest x_rest.
absl::Status FitImputation(const Dataset& data, const Indices& rows, v1::Scaling& scaling) {
  constexpr double kRidge = 0.01;
  constexpr size_t kRows = 10'000;
  scaling.clear_imputation();
  if (std::ranges::none_of(data.schema.features(), &v1::Feature::may_be_missing)) {
    return absl::OkStatus();
  }
  const TrainingSet set(data, rows, scaling);
  Random random(0);
  const Matrix x = set.Inputs(set.Choose(kRows, random));
  const Matrix covariance = Gram(x) / x.rows() + kRidge * Matrix::Identity(x.cols(), x.cols());
  FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse, InverseCholesky(covariance, 0));
  const Matrix precision = Gram(inverse);

  v1::Tensor imputation;
  imputation.set_columns(static_cast<int>(x.cols()));
  Index first = 0;
  for (const v1::Feature& feature : data.schema.features()) {
    const Index count = InputCount(feature);
    if (feature.may_be_missing()) {
      FARPOINT_ASSIGN_OR_RETURN(const Matrix own,
                                InverseCholesky(precision.block(first, first, count, count), 0));
      Matrix weights = -Product(Gram(own), precision.middleRows(first, count));
      weights.middleCols(first, count).setZero();
      imputation.mutable_values()->Add(weights.data(), weights.data() + weights.size());
      imputation.set_rows(imputation.rows() + static_cast<int>(count));
    }
    first += count;
  }
  *scaling.mutable_imputation() = std::move(imputation);
  return absl::OkStatus();
}

}  // namespace farpoint
