#include "model/train/scaling.h"

#include <algorithm>
#include <cmath>

#include "model/gp/cholesky.h"
#include "model/stages/tensors.h"
#include "model/store/shapes.h"
#include "model/train/training_set.h"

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
  if (!std::isfinite(squares))
    return Invalid("column \"", name, "\" holds numbers too large to use");
  if (squares > 0) return Standard{mean, std::sqrt(squares / count)};
  // In a constant column a change of 1% counts as one deviation.
  return Standard{mean, std::abs(mean) > 1e-100 ? 0.01 * std::abs(mean) : 1};
}

template <typename Names>
double IndexOf(const Names& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? kUnseen : static_cast<double>(found - names.begin());
}

// Where one column of the new table comes from, and the new index of each old category.
struct Source {
  size_t column;
  std::vector<double> codes;
};

template <typename Names>
Source MakeSource(size_t column, const Names& old_names, const Names& new_names) {
  Source source{column};
  for (const std::string& name : old_names) source.codes.push_back(IndexOf(new_names, name));
  return source;
}

void Rewrite(const std::vector<Source>& sources, Rows& rows) {
  std::vector<double> old(rows.width);
  for (size_t i = 0; i < rows.size(); ++i) {
    std::ranges::copy(rows[i], old.begin());
    for (size_t j = 0; j < sources.size(); ++j) {
      const double value = old[sources[j].column];
      const bool coded = value >= 0 && value < sources[j].codes.size();
      rows[i][j] = coded ? sources[j].codes[static_cast<size_t>(value)] : value;
    }
  }
}

}  // namespace

v1::Schema SeenSchema(const Dataset& data, const Indices& rows) {
  v1::Schema schema = data.schema;
  for (int j = 0; j < schema.features_size(); ++j) {
    const v1::Feature& feature = data.schema.features(j);
    if (feature.categories().empty()) continue;
    std::vector<bool> seen(feature.categories_size());
    for (const size_t row : rows) {
      if (data.inputs[row][j] >= 0) seen[static_cast<size_t>(data.inputs[row][j])] = true;
    }
    if (std::count(seen.begin(), seen.end(), true) == 0)
      continue;  // It must stay a category column.
    schema.mutable_features(j)->clear_categories();
    for (int c = 0; c < feature.categories_size(); ++c) {
      if (seen[c]) schema.mutable_features(j)->add_categories(feature.categories(c));
    }
  }
  return schema;
}

absl::Status Restate(const v1::Schema& schema, Dataset& data) {
  const v1::Schema& old = data.schema;
  if (schema.task() != old.task() || !std::ranges::equal(schema.targets(), old.targets())) {
    return Invalid("its task or its targets are not those of the data");
  }
  if (RowWidth(schema) != RowWidth(old) ||
      schema.image().SerializeAsString() != old.image().SerializeAsString()) {
    return Invalid("it takes ", RowWidth(schema), " values a row, and the data has ", RowWidth(old),
                   schema.has_image() ? " or another shape" : "; see --features");
  }
  std::vector<Source> inputs;
  for (const v1::Feature& feature : schema.features()) {
    const auto found = std::ranges::find(old.features(), feature.name(), &v1::Feature::name);
    if (found == old.features().end() ||
        found->categories().empty() != feature.categories().empty()) {
      return Invalid("the data has no ", feature.categories().empty() ? "numeric" : "category",
                     " column \"", feature.name(), "\"");
    }
    inputs.push_back(
        MakeSource(found - old.features().begin(), found->categories(), feature.categories()));
  }
  for (const std::string& label : old.classes()) {
    if (IndexOf(schema.classes(), label) == kUnseen) {
      return Invalid("it does not know the class \"", label, "\"");
    }
  }
  Rewrite(inputs, data.inputs);
  Rewrite({MakeSource(0, old.classes(), schema.classes())}, data.targets);
  data.schema = schema;
  return absl::OkStatus();
}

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
  for (int t = 0; data.schema.task() == v1::TASK_REGRESSION && t < data.schema.targets_size();
       ++t) {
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
