#include "model/features/encoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "farpoint/rows.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

double Clamp(double input) { return std::clamp(input, -Encoder::kMaxInput, Encoder::kMaxInput); }

}  // namespace

Encoder::Encoder(const v1::Schema& schema, const v1::Scaling& scaling)
    : schema_(schema), scaling_(scaling) {
  int first = 0, imputation = 0;
  for (; first < ValueCount(schema.image()); ++first) slots_.push_back({first, 0, -1});
  for (const v1::Feature& feature : schema.features()) {
    slots_.push_back(
        {first, feature.categories_size(), feature.may_be_missing() ? imputation : -1});
    first += InputCount(feature);
    if (feature.may_be_missing()) imputation += InputCount(feature);
  }
  slots_.push_back({first, 0, -1});
}

Encoder::Outcome Encoder::Encode(std::span<const double> row, std::span<double> inputs) const {
  const double* centre = scaling_.input_centre().data();
  const double* scale = scaling_.input_scale().data();
  Outcome outcome;
  for (size_t j = 0; j < row.size(); ++j) {
    const Slot& slot = slots_[j];
    const double value = row[j];
    if (slot.categories == 0 && std::isfinite(value)) {
      inputs[slot.first] = Clamp((value - centre[slot.first]) / scale[slot.first]);
    } else if (value >= 0 && value < slot.categories) {
      const int chosen = slot.first + static_cast<int>(value);
      for (int i = slot.first; i < slot.first + slot.categories; ++i) {
        inputs[i] = Clamp(((i == chosen) - centre[i]) / scale[i]);
      }
    } else {
      std::fill(inputs.begin() + slot.first, inputs.begin() + slots_[j + 1].first, 0);
      if (std::isnan(value) && slot.imputation >= 0) {
        ++outcome.imputed;
      } else if (value == kUnseen) {
        ++outcome.unseen;
      } else if (outcome.faulty < 0) {
        outcome.faulty = static_cast<int>(j);
      }
    }
  }
  if (outcome.imputed > 0) Impute(row, inputs);
  return outcome;
}

// A gap filled with the column's mean would break the row's correlations and look unfamiliar. These
// sweeps approach its mean given the rest of the row (Gauss-Seidel).
void Encoder::Impute(std::span<const double> row, std::span<double> inputs) const {
  constexpr int kSweeps = 4;
  if (!scaling_.has_imputation()) return;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t j = 0; j < row.size(); ++j) {
      if (!std::isnan(row[j]) || slots_[j].imputation < 0) continue;
      const double* weights =
          scaling_.imputation().values().data() + slots_[j].imputation * inputs.size();
      for (int i = slots_[j].first; i < slots_[j + 1].first; ++i, weights += inputs.size()) {
        inputs[i] = Clamp(std::inner_product(inputs.begin(), inputs.end(), weights, 0.0));
      }
    }
  }
}

std::string Encoder::Fault(std::span<const double> row, int value) const {
  if (schema_.has_image()) {
    return absl::StrCat("pixel value ", value + 1, " is not a finite number");
  }
  const std::string column = absl::StrCat("column \"", schema_.features(value).name(), "\"");
  if (std::isnan(row[value])) {
    return column +
           " is missing, and never was in training; train with --allow-missing to impute it";
  }
  return column + (std::isinf(row[value]) ? " is infinite" : " holds no category");
}

}  // namespace farpoint
