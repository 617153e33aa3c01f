#include "model/features/fit.h"

#include <algorithm>
#include <cmath>

#include "base/option_name.h"
#include "data/table/gap.h"
#include "data/table/text.h"
#include "model/features/target.h"
#include "model/features/training_set.h"
#include "model/gp/cholesky.h"

namespace farpoint {
namespace {

// The targets' total over that of the exposures.
double MeanRate(const Dataset& data, const Indices& rows) {
  const int exposure = ExposureColumn(data.schema);
  double total = 0, exposed = 0;
  for (const size_t row : rows) {
    total += data.targets.weight(row) * data.targets[row][0];
    exposed += data.targets.weight(row) * (exposure < 0 ? 1 : data.inputs[row][exposure]);
  }
  return std::max(total, 1e-9) / exposed;
}

// A mean and a deviation, by Welford's running sums.
class Spread {
 public:
  void Add(double value) {
    const double gap = value - mean_;
    sum_ += value;
    mean_ += gap / ++count_;
    squares_ += gap * (value - mean_);
  }

  bool finite() const { return std::isfinite(squares_); }
  double mean() const { return mean_; }
  double share() const { return sum_ / std::max(count_, 1.0); }  // Exact, for values of 0 and 1.

  // In a constant column a change of 1% counts as one deviation.
  double deviation() const {
    const double deviation = std::sqrt(squares_ / count_);
    if (deviation > kRounding * std::abs(mean_)) return deviation;
    return std::abs(mean_) > 1e-100 ? 0.01 * std::abs(mean_) : 1;
  }

 private:
  double count_ = 0, sum_ = 0, mean_ = 0, squares_ = 0;
};

absl::Status TooLarge(const std::string& name) {
  return Invalid("column ", Quote(name), " holds numbers too large to use");
}

bool IsKnown(const v1::Feature& feature, double value) {
  return feature.categories().empty() ? !IsGap(feature, value) : value >= 0;
}

v1::FeatureEncoding FitFeature(const Dataset& data, const Indices& rows, int j,
                               const EncodingOptions& options) {
  // With fewer gaps than this, the network could not learn what one means.
  constexpr size_t kLeastGaps = 20;
  constexpr double kLeastGapShare = 0.01;
  const v1::Feature& feature = data.schema.features(j);
  v1::FeatureEncoding encoding;
  if (feature.calendar() == v1::CALENDAR_RISING || (feature.exposure() && !options.exposure))
    return encoding;
  std::vector<double> values;
  for (const size_t row : rows) {
    if (IsKnown(feature, data.inputs[row][j])) values.push_back(data.inputs[row][j]);
  }
  if (values.empty()) return encoding;  // Nothing can be learned of it, so it gets no input.
  std::ranges::sort(values);
  KindOf(feature).Fit(feature, values, options, encoding);
  // The level of a series stands for its trend.
  if (encoding.has_timestamp() && data.schema.in_time_order() && options.warp &&
      !feature.time_of_day()) {
    encoding.mutable_timestamp()->set_first(encoding.timestamp().last());
  }
  const size_t gaps = rows.size() - values.size();
  encoding.set_gap_indicator(options.gap_indicators && gaps >= kLeastGaps &&
                             gaps >= kLeastGapShare * rows.size() &&
                             encoding.kind_case() != v1::FeatureEncoding::KIND_NOT_SET);
  return encoding;
}

absl::Status StandardiseFeature(const Dataset& data, const Indices& rows, int j,
                                v1::Scaling& scaling) {
  const Encoded encoded{data.schema.features(j), scaling.features(j)};
  if (encoded.encoding.kind_case() == v1::FeatureEncoding::KIND_NOT_SET) return absl::OkStatus();
  const FeatureKind& kind = KindOf(encoded.feature);
  const int own = kind.Inputs(encoded.encoding);
  std::vector<double> inputs(own + encoded.encoding.effects_size());
  std::vector<Spread> spreads(inputs.size());
  Spread gaps;
  for (const size_t row : rows) {
    const double value = data.inputs[row][j];
    gaps.Add(!IsKnown(encoded.feature, value));
    if (!IsKnown(encoded.feature, value)) continue;
    RawInputs(encoded, value, 0, inputs.data());
    for (size_t i = 0; i < inputs.size(); ++i) spreads[i].Add(inputs[i]);
  }
  for (int i = 0; i < spreads.size(); ++i) {
    if (!spreads[i].finite()) return TooLarge(encoded.feature.name());
    const bool scaled = kind.scaled() || i >= own;
    scaling.add_input_centre(scaled ? spreads[i].mean() : spreads[i].share());
    scaling.add_input_scale(scaled ? spreads[i].deviation() : 1);
  }
  if (encoded.encoding.gap_indicator()) {
    scaling.add_input_centre(gaps.share());
    scaling.add_input_scale(1);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Scaling> FitScaling(const Dataset& data, const Indices& rows,
                                       const EncodingOptions& options) {
  v1::Scaling scaling;
  for (int j = 0; j < data.schema.features_size(); ++j) {
    *scaling.add_features() = FitFeature(data, rows, j, options);
  }
  if (const size_t inputs = Encoder(data.schema, scaling).inputs(); inputs > kMaxInputs) {
    return Invalid(
        "the table makes ", inputs, " inputs, past the limit of ", kMaxInputs,
        "; choose fewer columns with " + OptionName("features") + " or " + OptionName("ignore"),
        options.warp
            ? ""
            : ", or leave out " + OptionName("plain") + ", which has one for each category");
  }
  FARPOINT_RETURN_IF_ERROR(Standardise(data, rows, scaling));
  return scaling;
}

absl::Status Standardise(const Dataset& data, const Indices& rows, v1::Scaling& scaling) {
  const v1::Schema& schema = data.schema;
  const int pixels = schema.has_image() ? static_cast<int>(RowWidth(schema)) : 0;
  scaling.clear_input_centre();
  scaling.clear_input_scale();
  scaling.mutable_input_centre()->Resize(pixels, 0);
  scaling.mutable_input_scale()->Resize(pixels, 255);
  for (int j = 0; j < schema.features_size(); ++j) {
    FARPOINT_RETURN_IF_ERROR(StandardiseFeature(data, rows, j, scaling));
  }

  scaling.clear_target_centre();
  scaling.clear_target_scale();
  for (int t = 0; schema.classes().empty() && t < schema.targets_size(); ++t) {
    scaling.add_target_centre(0);
    scaling.add_target_scale(1);
    const TargetScale transform(scaling, t);
    Spread spread;
    for (const size_t row : rows) spread.Add(transform.Standardise(data.targets[row][t]));
    if (!spread.finite()) return TooLarge(schema.targets(t));
    const bool log_link = HasLogLink(schema);
    scaling.set_target_centre(t, log_link ? 0 : spread.mean());
    scaling.set_target_scale(t, log_link ? MeanRate(data, rows) : spread.deviation());
  }
  return absl::OkStatus();
}

// With precision matrix P, a feature's inputs b have the conditional mean -P_bb⁻¹ P_b,rest x_rest,
// and the conditional covariance P_bb⁻¹.
absl::Status FitImputation(const Dataset& data, const Indices& rows, v1::Scaling& scaling) {
  constexpr double kRidge = 0.01;
  constexpr size_t kRows = 10'000;
  // The weights grow with the square of the inputs. Past this many, only the features that may be
  // missing get any, and only if there are more rows than inputs to fit them to.
  constexpr Index kMostInputsForAll = 512;
  scaling.clear_imputation();
  scaling.clear_gap_deviations();
  const TrainingSet set(data, rows, scaling);
  const Encoder& encoder = set.encoder();
  const bool for_all = encoder.inputs() <= kMostInputsForAll && !data.schema.has_image();
  if (encoder.inputs() == 0 ||
      (!for_all && (rows.size() < encoder.inputs() ||
                    std::ranges::none_of(data.schema.features(), &v1::Feature::may_be_missing)))) {
    return absl::OkStatus();
  }
  Random random(0);
  const Matrix x = set.Inputs(set.Choose(kRows, random));
  const Matrix covariance = Gram(x) / x.rows() + kRidge * Matrix::Identity(x.cols(), x.cols());
  FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse, InverseCholesky(covariance, 0));
  const Matrix precision = Gram(inverse);

  v1::Tensor imputation;
  imputation.set_columns(static_cast<int>(x.cols()));
  for (int j = 0; j < data.schema.features_size(); ++j) {
    const Index first = encoder.first_input(j), count = encoder.first_input(j + 1) - first;
    if (count == 0) continue;
    FARPOINT_ASSIGN_OR_RETURN(const Matrix own,
                              InverseCholesky(precision.block(first, first, count, count), 0));
    const Matrix conditional = Gram(own);
    const Index lead = encoder.lead_input(j) - first;
    for (const double with_lead : conditional.row(lead)) {
      scaling.add_gap_deviations(with_lead / std::sqrt(conditional(lead, lead)));
    }
    if (!for_all && !data.schema.features(j).may_be_missing()) continue;
    Matrix weights = -Product(conditional, precision.middleRows(first, count));
    weights.middleCols(first, count).setZero();
    imputation.mutable_values()->Add(weights.data(), weights.data() + weights.size());
    imputation.set_rows(imputation.rows() + static_cast<int>(count));
  }
  if (imputation.rows() > 0) *scaling.mutable_imputation() = std::move(imputation);
  return absl::OkStatus();
}

}  // namespace farpoint
