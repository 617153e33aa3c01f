#include "bench/fma_peak.h"

#include <algorithm>
#include <chrono>

// Highway compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/fma_peak.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace farpoint::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Returns the flops done. `sink` keeps the compiler from knowing or dropping the sums.
double Spin(volatile float* sink) {
  constexpr int kSums = 12, kRounds = 1'000'000;
  const hn::ScalableTag<float> tag;
  const auto factor = hn::Set(tag, *sink);
  decltype(hn::Zero(tag)) sums[kSums];
#pragma GCC unroll 12
  for (auto& sum : sums) sum = hn::Set(tag, *sink);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(factor, factor, sum);
  }
#pragma GCC unroll 12
  for (const auto& sum : sums) *sink = hn::GetLane(hn::SumOfLanes(tag, sum));
  return 2.0 * kRounds * kSums * hn::Lanes(tag);
}

}  // namespace farpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace farpoint {

HWY_EXPORT(Spin);

double FmaPeak() {
  double best = 0;
  for (int trial = 0; trial < 50; ++trial) {
    volatile float sink = 1;
    const auto began = std::chrono::steady_clock::now();
    const double flops = HWY_DYNAMIC_DISPATCH(Spin)(&sink);
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began;
    best = std::max(best, flops / spent.count());
  }
  return best;
}

}  // namespace farpoint
#endif
