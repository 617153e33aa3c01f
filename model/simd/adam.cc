#include "model/simd/adam.h"

#include <cmath>

// Highway compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/simd/adam.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace farpoint::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Updates whole vectors from `i` on, and returns the sum of their second moments.
template <typename Tag>
double AscendFrom(Tag tag, size_t& i, const AdamStep step, std::span<const double> gradient,
                  const AdamState state) {
  const auto rate = hn::Set(tag, step.learning_rate / (1 - std::pow(step.first_decay, step.age)));
  const auto unbias = hn::Set(tag, 1 / (1 - std::pow(step.second_decay, step.age)));
  const auto blend = [tag](double* mean, double weight, auto value) HWY_ATTR {
    const auto old = hn::LoadU(tag, mean);
    const auto blended = hn::MulAdd(hn::Set(tag, weight), hn::Sub(value, old), old);
    hn::StoreU(blended, tag, mean);
    return blended;
  };
  auto total = hn::Zero(tag);
  for (; i + hn::Lanes(tag) <= gradient.size(); i += hn::Lanes(tag)) {
    const auto g = hn::LoadU(tag, &gradient[i]);
    const auto first = blend(state.first_moment + i, 1 - step.first_decay, g);
    const auto second = blend(state.second_moment + i, 1 - step.second_decay, hn::Mul(g, g));
    const auto size = hn::Add(hn::Sqrt(hn::Mul(second, unbias)), hn::Set(tag, 1e-8));
    const auto moved = hn::MulAdd(rate, hn::Div(first, size), hn::LoadU(tag, state.parameters + i));
    hn::StoreU(moved, tag, state.parameters + i);
    blend(state.average + i, step.averaging, moved);
    total = hn::Add(total, second);
  }
  return hn::GetLane(hn::SumOfLanes(tag, total));
}

bool AscendAll(const AdamStep& step, std::span<const double> gradient, const AdamState& state) {
  size_t i = 0;
  const double body = AscendFrom(hn::ScalableTag<double>(), i, step, gradient, state);
  return std::isfinite(body + AscendFrom(hn::CappedTag<double, 1>(), i, step, gradient, state));
}

}  // namespace farpoint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace farpoint::simd {

HWY_EXPORT(AscendAll);

bool Ascend(const AdamStep& step, std::span<const double> gradient, const AdamState& state) {
  return HWY_DYNAMIC_DISPATCH(AscendAll)(step, gradient, state);
}

}  // namespace farpoint::simd
#endif
