// A category column has an indicator input for each of its commonest categories. Indicators let a
// category interact with the numbers; its effect on the target, one input however many categories
// there are, serves the rest.
#include <algorithm>
#include <numeric>

#include "model/features/kind.h"

namespace farpoint {
namespace {

class Category : public FeatureKind {
 public:
  void Fit(const v1::Feature& feature, std::span<const double> values,
           const EncodingOptions& options, v1::FeatureEncoding& encoding) const override {
    std::vector<size_t> counts(feature.categories_size());
    for (const double value : values) ++counts[static_cast<size_t>(value)];
    std::vector<int> commonest(counts.size());
    std::iota(commonest.begin(), commonest.end(), 0);
    std::ranges::stable_sort(commonest, std::greater(), [&](int c) { return counts[c]; });
    commonest.resize(std::min<size_t>(commonest.size(), options.most_indicators));
    std::ranges::sort(commonest);
    encoding.mutable_category()->mutable_indicators()->Assign(commonest.begin(), commonest.end());
  }

  bool IsValid(const Encoded& encoded) const override { return encoded.encoding.has_category(); }

  int Inputs(const v1::FeatureEncoding& encoding) const override {
    return encoding.category().indicators_size();
  }

  // Scaled, a rare category would dwarf the numbers.
  bool scaled() const override { return false; }

  void Apply(const Encoded& encoded, double value, double* inputs) const override {
    for (const int category : encoded.encoding.category().indicators()) {
      *inputs++ = category == static_cast<int>(value);
    }
  }
};

}  // namespace

const FeatureKind& CategoryKind() {
  static const auto* const kCategory = new Category;
  return *kCategory;
}

}  // namespace farpoint
