#include "model/features/encoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "base/option_name.h"
#include "data/table/gap.h"
#include "data/table/text.h"
#include "farpoint/rows.h"

namespace farpoint {
namespace {

// NaN can come only from a file made to overflow.
double Clamp(double input) {
  return std::isnan(input) ? 0 : std::clamp(input, -Encoder::kMaxInput, Encoder::kMaxInput);
}

}  // namespace

Encoder::Encoder(const v1::Schema& schema, const v1::Scaling& scaling)
    : schema_(schema), scaling_(scaling) {
  int first = 0, imputation = 0;
  for (; schema.has_image() && first < RowWidth(schema); ++first) slots_.push_back({first});
  const bool imputes_all = scaling.imputation().rows() == scaling.input_centre_size();
  for (int j = 0; j < schema.features_size(); ++j) {
    const v1::FeatureEncoding& encoding = scaling.features(j);
    Slot& slot = slots_.emplace_back(Slot{.first = first, .lead = first, .encoding = &encoding});
    if (encoding.kind_case() == v1::FeatureEncoding::KIND_NOT_SET) continue;
    slot.kind = &KindOf(schema.features(j));
    slot.own = slot.kind->Inputs(encoding);
    if (!slot.kind->scaled() && !encoding.effects().empty()) slot.lead += slot.own;
    const int count = slot.own + encoding.effects_size() + encoding.gap_indicator();
    first += count;
    if (scaling.has_imputation() && (imputes_all || schema.features(j).may_be_missing())) {
      slot.imputation = imputation;
      imputation += count;
    }
  }
  slots_.push_back({first});
}

bool Encoder::IsGap(size_t value, double number) const {
  return farpoint::IsGap(schema_.features(static_cast<int>(value)), number);
}

// A gap leaves its inputs at their averages, and so does an unseen category its indicators.
void Encoder::EncodeValue(size_t feature, double value, int fold, std::span<double> inputs) const {
  const Slot& slot = slots_[feature];
  const Encoded encoded{schema_.features(static_cast<int>(feature)), *slot.encoding};
  const double* centre = scaling_.input_centre().data();
  const int end = slots_[feature + 1].first;
  if (std::isnan(value) || value == kUnseen)
    std::copy(centre + slot.first, centre + end, &inputs[slot.first]);
  if (!std::isnan(value)) RawInputs(encoded, value, fold, &inputs[slot.first]);
  if (encoded.encoding.gap_indicator()) inputs[end - 1] = std::isnan(value);
  for (int i = slot.first; i < end; ++i) {
    inputs[i] = Clamp((inputs[i] - centre[i]) / scaling_.input_scale(i));
  }
}

Encoder::Outcome Encoder::Encode(std::span<const double> row, std::span<double> inputs,
                                 int fold) const {
  Outcome outcome;
  const auto note = [](int& first, int j) { first = first < 0 ? j : first; };
  for (int j = 0; schema_.has_image() && j < row.size(); ++j) {
    if (!std::isfinite(row[j])) note(outcome.faulty, j);
    inputs[j] = Clamp((row[j] - scaling_.input_centre(j)) / scaling_.input_scale(j));
  }
  int used = 0;
  for (int j = 0; j < schema_.features_size(); ++j) {
    const v1::Feature& feature = schema_.features(j);
    if (feature.exposure() && !(row[j] >= 0 && std::isfinite(row[j]))) note(outcome.faulty, j);
    if (slots_[j].kind == nullptr) continue;
    ++used;
    const int categories = feature.categories_size();
    double value = row[j];
    if (IsGap(j, value)) {
      ++outcome.imputed;
      if (std::isnan(value) && !feature.may_be_missing()) note(outcome.forbidden_gap, j);
      value = kMissing;
    } else if (categories > 0 && value == kUnseen) {
      outcome.unseen += !feature.open_categories();
    } else if (categories > 0 ? !(value >= 0 && value < categories) : std::isinf(value)) {
      note(outcome.faulty, j);
      value = kMissing;
    }
    if (slots_[j].first < slots_[j + 1].first) EncodeValue(j, value, fold, inputs);
  }
  outcome.empty = used > 0 && outcome.imputed == used;
  if (outcome.imputed > 0) Impute(row, inputs);
  return outcome;
}

const double* Encoder::Weights(const Slot& slot, int input) const {
  return scaling_.imputation().values().data() + (slot.imputation + input - slot.first) * inputs();
}

// A gap filled with the column's mean would break the row's correlations and look unfamiliar. These
// sweeps approach its mean given the rest of the row (Gauss-Seidel).
void Encoder::Impute(std::span<const double> row, std::span<double> inputs) const {
  constexpr int kSweeps = 4;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t j = 0; j < row.size(); ++j) {
      const Slot& slot = slots_[j];
      if (slot.imputation < 0 || !IsGap(j, row[j])) continue;
      for (int i = slot.first; i < slots_[j + 1].first - slot.encoding->gap_indicator(); ++i) {
        inputs[i] = Clamp(std::inner_product(inputs.begin(), inputs.end(), Weights(slot, i), 0.0));
      }
    }
  }
  for (int j = 0; scaling_.rounds_imputed() && j < row.size(); ++j) {
    if (slots_[j].imputation < 0 || !IsGap(j, row[j])) continue;
    if (const auto value = LikeliestValue(slots_[j], inputs)) EncodeValue(j, *value, 0, inputs);
  }
}

// The category, or the 0 or 1, that is nearest to the slot's imputed inputs. Other numbers have
// none, nor has a column of mostly rare categories, whose mean is near them all.
std::optional<double> Encoder::LikeliestValue(const Slot& slot,
                                              std::span<const double> inputs) const {
  const auto raw = [&](int i) {
    return inputs[i] * scaling_.input_scale(i) + scaling_.input_centre(i);
  };
  if (const auto& categories = slot.encoding->category().indicators(); !categories.empty()) {
    int best = 0;
    double others = 1;  // The share of the categories that have no indicator.
    for (int c = 0; c < categories.size(); ++c) {
      if (raw(slot.first + c) > raw(slot.first + best)) best = c;
      others -= raw(slot.first + c);
    }
    return raw(slot.first + best) > others ? std::optional<double>(categories[best]) : std::nullopt;
  }
  if (!slot.encoding->has_number()) return std::nullopt;
  // A column of zeros and ones is known by its variance, which is mean × (1 - mean).
  const double mean = scaling_.input_centre(slot.first), scale = scaling_.input_scale(slot.first);
  if (std::abs(mean * (1 - mean) / (scale * scale) - 1) > 1e-9) return std::nullopt;
  return raw(slot.first) > 0.5 ? 1 : 0;
}

// `gap_deviations` hold with all other features known. Each other gap takes away the share of that
// knowledge that it gave: its squared partial correlation, which is the product of the two
// regression weights. No deviation exceeds the column's own, which is 1.
double Encoder::ImputationScale(std::span<const double> row, size_t feature) const {
  const auto imputed = [&](size_t j) {
    return slots_[j].first < slots_[j + 1].first && IsGap(j, row[j]);
  };
  const Slot& slot = slots_[feature];
  if (scaling_.gap_deviations().empty() || !imputed(feature) || slot.encoding->gap_indicator()) {
    return 0;
  }
  double left = 1;
  for (size_t j = 0; slot.imputation >= 0 && j < row.size(); ++j) {
    const Slot& other = slots_[j];
    if (j == feature || other.imputation < 0 || !imputed(j)) continue;
    left -= std::abs(Weights(slot, slot.lead)[other.lead] * Weights(other, other.lead)[slot.lead]);
  }
  const double deviation = scaling_.gap_deviations(slot.lead);
  return 1 / std::sqrt(std::max({left, std::min(1.0, deviation * deviation), 1e-4}));
}

std::string Encoder::Fault(std::span<const double> row, int value) const {
  if (schema_.has_image()) {
    return absl::StrCat("pixel value ", value + 1, " is not a finite number");
  }
  const v1::Feature& feature = schema_.features(value);
  if (feature.exposure()) return ExposureFault(feature);
  const std::string column = "column " + Quote(feature.name());
  if (std::isnan(row[value])) {
    return column + " has no value; give one, or use " + OptionName("allow_missing") +
           " to have it imputed";
  }
  return column + (std::isinf(row[value]) ? " is infinite" : " holds no category");
}

std::string ExposureFault(const v1::Feature& exposure) {
  return "column " + Quote(exposure.name()) + " is the exposure, and needs a number of at least 0";
}

}  // namespace farpoint
