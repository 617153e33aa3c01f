#include "model/simd/kernels.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

// Highway compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/simd/kernels.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace farpoint::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::ScalableTag<T>;
template <typename T>
constexpr size_t kLanes = hn::MaxLanes(Tag<T>());

// What a tile sums over k: left(i, k) right(k, j), or the square or size of their difference.
enum class Term { kProduct, kDistance, kManhattan };

template <typename T>
struct Job {
  View<const T> left;
  const Packed<T>& right;
  View<T> out;
  Write write;
};

// The terms of one or two neighbouring panels, from their first row that counts. Beside the
// diagonal of a triangle, the second half of the columns has fewer: those from `both` to `alone`.
template <typename T>
struct Strip {
  const T* right;
  size_t first, both, alone, end, panel_stride;
};

template <Term kTerm, size_t kPanels, typename T>
Strip<T> StripOf(const Packed<T>& right, size_t panel) {
  const size_t stride = right.rows() * kPanel<T>;
  if (kTerm != Term::kProduct)
    return {right.panel(panel), 0, 0, right.rows(), right.rows(), stride};
  const auto one = right.range(2 * panel, kPanels), two = right.range(2 * panel + kPanels, kPanels);
  const size_t first = std::min(one.begin, two.begin);
  const size_t both = two.begin < two.end ? two.begin : first, alone = std::max(both, two.end);
  return {right.panel(panel), first, both, alone, std::max(one.end, alone), stride};
}

// Sums kRows rows of `left` against a strip in registers, into `out`.
template <Term kTerm, size_t kRows, size_t kPanels, typename T>
HWY_INLINE void SumTile(View<const T> left, Strip<T> strip, bool add, T* out, size_t out_stride) {
  constexpr Tag<T> kTag;
  constexpr size_t kVectors = kPanels * kPanel<T> / kLanes<T>;
  hn::Vec<Tag<T>> sums[kRows][kVectors];
#pragma GCC unroll 32
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    const T* old = out + i / kVectors * out_stride + i % kVectors * kLanes<T>;
    sums[i / kVectors][i % kVectors] = add ? hn::LoadU(kTag, old) : hn::Zero(kTag);
  }
  const T *term = left.data + strip.first * left.column_stride,
          *right = strip.right + strip.first * kPanel<T>;
  const auto add_until = [&]<size_t kUsed>(size_t end) HWY_ATTR {
    for (const T* const last = strip.right + end * kPanel<T>; right != last;
         term += left.column_stride, right += kPanel<T>) {
#pragma GCC unroll 32
      for (size_t i = 0; i < kRows * kUsed; ++i) {
        const size_t column = i % kUsed * kLanes<T>;
        const auto x = hn::Set(kTag, term[i / kUsed * left.row_stride]);
        const auto z =
            hn::Load(kTag, right + column / kPanel<T> * strip.panel_stride + column % kPanel<T>);
        auto& sum = sums[i / kUsed][i % kUsed];
        sum = kTerm == Term::kProduct     ? hn::MulAdd(x, z, sum)
              : kTerm == Term::kManhattan ? hn::Add(hn::Abs(hn::Sub(x, z)), sum)
                                          : hn::MulAdd(hn::Sub(x, z), hn::Sub(x, z), sum);
      }
    }
  };
  constexpr size_t kHalf = (kVectors + 1) / 2;
  if (kTerm == Term::kProduct) add_until.template operator()<kHalf>(strip.both);
  add_until.template operator()<kVectors>(strip.alone);
  if (kTerm == Term::kProduct) add_until.template operator()<kHalf>(strip.end);
#pragma GCC unroll 32
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    hn::StoreU(sums[i / kVectors][i % kVectors], kTag,
               out + i / kVectors * out_stride + i % kVectors * kLanes<T>);
  }
}

// Covers all rows of `left`, in tiles of kRows and then in smaller ones.
template <Term kTerm, size_t kRows, size_t kPanels, typename T>
HWY_NOINLINE void SumTiles(const View<const T> left, const Strip<T> strip, bool add, T* out,
                           size_t out_stride) {
  size_t row = 0;
  for (; row + kRows <= left.rows; row += kRows, out += kRows * out_stride) {
    SumTile<kTerm, kRows, kPanels>(left.Rows(row, kRows), strip, add, out, out_stride);
  }
  if constexpr (kRows > 1) {
    if (row == left.rows) return;
    SumTiles<kTerm, (kRows > 4 ? 4 : kRows / 2), kPanels>(left.Rows(row, left.rows - row), strip,
                                                          add, out, out_stride);
  }
}

constexpr size_t kBlockRows = 48;  // These rows and one panel stay in the first-level cache.

// Rows [row, end) of one strip, at most kBlockRows. One that overhangs the output goes through a
// buffer.
template <Term kTerm, size_t kRows, size_t kPanels, typename T>
void SumRows(const Job<T>& job, size_t row, size_t end, size_t panel) {
  if (row >= end) return;
  constexpr size_t kWidth = kPanels * kPanel<T>;
  const size_t column = panel * kPanel<T>, width = std::min(kWidth, job.out.columns - column);
  const View<const T> left = job.left.Rows(row, end - row);
  const View<T> out = job.out.Rows(row, left.rows).Columns(column, width);
  const Strip<T> strip = StripOf<kTerm, kPanels>(job.right, panel);
  if (width == kWidth) {
    return SumTiles<kTerm, kRows, kPanels>(left, strip, job.write.add, out.data, out.row_stride);
  }
  std::array<T, kBlockRows * kWidth> buffer;
  if (job.write.add) std::fill_n(buffer.begin(), left.rows * kWidth, 0);
  for (size_t j = 0; job.write.add && j < width; ++j) {
    for (size_t i = 0; i < left.rows; ++i) buffer[i * kWidth + j] = out.Row(i)[j];
  }
  SumTiles<kTerm, kRows, kPanels>(left, strip, job.write.add, buffer.data(), kWidth);
  for (size_t j = 0; j < width; ++j) {
    for (size_t i = 0; i < left.rows; ++i) out.Row(i)[j] = buffer[i * kWidth + j];
  }
}

// A tile's sums fill the registers and hide the latency of a multiply-add. Where a panel is one
// vector, two go together, or the loads would take longer than the arithmetic.
template <Term kTerm, typename T>
void Sum(const Job<T>& job) {
  constexpr size_t kPanels = kLanes<T> == kPanel<T> ? 2 : 1;
  constexpr size_t kTileRows = kPanels == 2 ? 8 : std::max<size_t>(1, 12 * kLanes<T> / kPanel<T>);
  const size_t rows = job.left.rows, panels = job.right.panels();
  if (rows == 1) {  // A single row finds its independent sums in two panels.
    for (size_t panel = 0; panel + 1 < panels; panel += 2) SumRows<kTerm, 1, 2>(job, 0, 1, panel);
    if (panels % 2 == 1) SumRows<kTerm, 1, 1>(job, 0, 1, panels - 1);
    return;
  }
  for (size_t block = 0; block < rows; block += kBlockRows) {
    for (size_t panel = 0; panel < panels; panel += kPanels) {
      const size_t diagonal = job.write.lower ? panel * kPanel<T> / kTileRows * kTileRows : 0;
      const size_t first = std::max(block, diagonal), end = std::min(block + kBlockRows, rows);
      if (panel + kPanels <= panels) {
        SumRows<kTerm, kTileRows, kPanels>(job, first, end, panel);
      } else {
        SumRows<kTerm, kTileRows, 1>(job, first, end, panel);
      }
    }
  }
}

// exp(x) = 2^n exp(r) with |r| <= log(2) / 2, for x <= 0. It is twice as quick as Highway's, which
// also serves large and denormal results.
template <typename T>
HWY_INLINE hn::Vec<Tag<T>> ExpOfNegative(hn::Vec<Tag<T>> x) {
  constexpr Tag<T> kTag;
  constexpr hn::RebindToSigned<Tag<T>> kBits;
  constexpr int kMantissa = std::numeric_limits<T>::digits - 1;
  constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  constexpr int kDegree = std::is_same_v<T, float> ? 7 : 12;
  constexpr auto kTaylor = [] {
    std::array<T, kDegree + 1> terms{1};
    for (int k = 1; k <= kDegree; ++k) terms[k] = terms[k - 1] / k;
    return terms;
  }();
  // log(2) in two parts, the first short enough for n times it to be exact.
  constexpr T kHigh = 0.693359375, kLow = std::numbers::ln2_v<long double> - kHigh;
  // Adding this rounds to an integer and leaves n + kBias in the low bits.
  const auto rounder = hn::Set(kTag, T{1.5} * (int64_t{1} << kMantissa) + kBias);

  // At the floor n + kBias is 0, so the result is exactly 0. NaN passes through.
  const auto floor = hn::Set(kTag, -kBias * std::numbers::ln2_v<T>);
  x = hn::IfThenElse(hn::Lt(x, floor), floor, x);
  const auto biased = hn::MulAdd(x, hn::Set(kTag, std::numbers::log2e_v<T>), rounder);
  const auto n = hn::Sub(biased, rounder);
  const auto r = hn::NegMulAdd(n, hn::Set(kTag, kLow), hn::NegMulAdd(n, hn::Set(kTag, kHigh), x));
  auto series = hn::Set(kTag, kTaylor[kDegree]);
#pragma GCC unroll 16
  for (int k = kDegree - 1; k >= 0; --k) series = hn::MulAdd(series, r, hn::Set(kTag, kTaylor[k]));
  return hn::Mul(series, hn::BitCast(kTag, hn::ShiftLeft<kMantissa>(hn::BitCast(kBits, biased))));
}

template <typename T>
void Exp(std::span<T> values, T slope, T scale) {
  constexpr Tag<T> kTag;
  const auto apply = [&](T* at) HWY_ATTR {
    const auto x = hn::Mul(hn::LoadU(kTag, at), hn::Set(kTag, slope));
    hn::StoreU(hn::Mul(ExpOfNegative<T>(x), hn::Set(kTag, scale)), kTag, at);
  };
  const size_t whole = values.size() / kLanes<T> * kLanes<T>;
  for (size_t i = 0; i < whole; i += kLanes<T>) apply(values.data() + i);
  if (whole == values.size()) return;
  std::array<T, kLanes<T>> tail{};
  std::copy(values.begin() + whole, values.end(), tail.begin());
  apply(tail.data());
  std::copy_n(tail.begin(), values.size() - whole, values.begin() + whole);
}

template <typename T>
void Sqrt(std::span<T> values) {
  constexpr Tag<T> kTag;
  size_t i = 0;
  for (; i + kLanes<T> <= values.size(); i += kLanes<T>)
    hn::StoreU(hn::Sqrt(hn::LoadU(kTag, &values[i])), kTag, &values[i]);
  for (; i < values.size(); ++i) values[i] = std::sqrt(values[i]);
}

template <typename T>
void SquaredNorms(View<const T> matrix, View<T> out) {
  constexpr Tag<T> kTag;
  for (size_t i = 0; i < matrix.rows; ++i) {
    const T* row = matrix.Row(i);
    auto even = hn::Zero(kTag), odd = even;
    size_t j = 0;
    for (; j + 2 * kLanes<T> <= matrix.columns; j += 2 * kLanes<T>) {
      const auto a = hn::LoadU(kTag, row + j), b = hn::LoadU(kTag, row + j + kLanes<T>);
      even = hn::MulAdd(a, a, even);
      odd = hn::MulAdd(b, b, odd);
    }
    T sum = hn::GetLane(hn::SumOfLanes(kTag, hn::Add(even, odd)));
    for (; j < matrix.columns; ++j) sum += row[j] * row[j];
    out(i, 0) = sum;
  }
}

// Gauss-Jordan elimination, whose steps are whole rows. Such a matrix needs no pivoting.
template <typename T>
void Solve(View<T> system) {
  constexpr Tag<T> kTag;
  for (size_t p = 0; p < system.rows; ++p) {
    const auto inverse = hn::Set(kTag, 1 / system.Row(p)[p]);
    // Column p holds the multipliers, so its vector goes last.
    for (size_t j = system.columns; j > p; j -= kLanes<T>) {
      T* const column = system.data + j - kLanes<T>;
      const auto pivots = hn::Mul(hn::LoadU(kTag, column + p * system.row_stride), inverse);
      for (size_t i = 0; i < system.rows; ++i) {
        T* const at = column + i * system.row_stride;
        const auto multiplier = hn::Set(kTag, system.Row(i)[p]);
        hn::StoreU(hn::NegMulAdd(multiplier, pivots, hn::LoadU(kTag, at)), kTag, at);
      }
      hn::StoreU(pivots, kTag, column + p * system.row_stride);
    }
  }
}

template <typename T>
void Select(std::span<const T> values, Smallest<T>& smallest) {
  constexpr Tag<T> kTag;
  constexpr size_t kStep = 2 * kLanes<T>;
  size_t i = 0;
  for (; i + kStep <= values.size(); i += kStep) {
    const T* at = values.data() + i;
    const auto least = hn::Min(hn::LoadU(kTag, at), hn::LoadU(kTag, at + kLanes<T>));
    if (hn::AllFalse(kTag, hn::Lt(least, hn::Set(kTag, smallest.values.back())))) continue;
    for (size_t j = 0; j < kStep; ++j) smallest.Offer(at[j], i + j);
  }
  for (; i < values.size(); ++i) smallest.Offer(values[i], i);
}

}  // namespace farpoint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// Highway dispatches plain functions only, so each target hands over a table of its templates.
#ifndef FARPOINT_SIMD_TABLE
#define FARPOINT_SIMD_TABLE
namespace farpoint::simd {

template <typename T>
struct Table {
  void (*multiply)(View<const T>, const Packed<T>&, View<T>, Write);
  void (*squared_distances)(View<const T>, const Packed<T>&, View<T>);
  void (*manhattan_distances)(View<const T>, const Packed<T>&, View<T>);
  void (*exp)(std::span<T>, T, T);
  void (*sqrt)(std::span<T>);
  void (*squared_norms)(View<const T>, View<T>);
  void (*solve)(View<T>);
  void (*select)(std::span<const T>, Smallest<T>&);
};

struct Tables : Table<float>, Table<double> {
  int64_t target;
};

}  // namespace farpoint::simd
#endif

namespace farpoint::simd::HWY_NAMESPACE {

template <typename T>
constexpr Table<T> kTable = {
    [](View<const T> left, const Packed<T>& right, View<T> out, Write write) {
      Sum<Term::kProduct, T>({left, right, out, write});
    },
    [](View<const T> left, const Packed<T>& right, View<T> out) {
      Sum<Term::kDistance, T>({left, right, out, {}});
    },
    [](View<const T> left, const Packed<T>& right, View<T> out) {
      Sum<Term::kManhattan, T>({left, right, out, {}});
    },
    Exp<T>,
    Sqrt<T>,
    SquaredNorms<T>,
    Solve<T>,
    Select<T>};

const Tables* GetTables() {
  static constexpr Tables kTables{kTable<float>, kTable<double>, HWY_TARGET};
  return &kTables;
}

}  // namespace farpoint::simd::HWY_NAMESPACE

#if HWY_ONCE
namespace farpoint::simd {
namespace {

HWY_EXPORT(GetTables);

template <typename T>
const Table<T>& Best() {
  return *HWY_DYNAMIC_DISPATCH(GetTables)();
}

}  // namespace

template <typename T>
void Kernels<T>::Multiply(View<const T> left, const Packed<T>& right, View<T> out, Write write) {
  Best<T>().multiply(left, right, out, write);
}

template <typename T>
void Kernels<T>::SquaredDistances(View<const T> left, const Packed<T>& right, View<T> out) {
  Best<T>().squared_distances(left, right, out);
}

template <typename T>
void Kernels<T>::ManhattanDistances(View<const T> left, const Packed<T>& right, View<T> out) {
  Best<T>().manhattan_distances(left, right, out);
}

template <typename T>
void Kernels<T>::Exp(std::span<T> values, T slope, T scale) {
  Best<T>().exp(values, slope, scale);
}

template <typename T>
void Kernels<T>::Sqrt(std::span<T> values) {
  Best<T>().sqrt(values);
}

template <typename T>
void Kernels<T>::SquaredNorms(View<const T> matrix, View<T> out) {
  Best<T>().squared_norms(matrix, out);
}

template <typename T>
void Kernels<T>::Solve(View<T> system) {
  Best<T>().solve(system);
}

template <typename T>
void Kernels<T>::Select(std::span<const T> values, Smallest<T>& smallest) {
  Best<T>().select(values, smallest);
}

template struct Kernels<float>;
template struct Kernels<double>;

std::string TargetName() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(GetTables)()->target); }

#if HWY_ARCH_X86
FlushDenormals::FlushDenormals() : saved_(_mm_getcsr()) {
  constexpr unsigned kFlushResults = 0x8000, kFlushOperands = 0x0040;
  _mm_setcsr(saved_ | kFlushResults | kFlushOperands);
}

FlushDenormals::~FlushDenormals() { _mm_setcsr(saved_); }
#elif HWY_ARCH_ARM_A64
FlushDenormals::FlushDenormals() {
  constexpr uint64_t kFlushToZero = 1 << 24;
  uint64_t control;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(control | kFlushToZero) : "memory");
  saved_ = control;  // Its upper half is reserved.
}

FlushDenormals::~FlushDenormals() {
  asm volatile("msr fpcr, %0" : : "r"(uint64_t{saved_}) : "memory");
}
#else
#error "farpoint runs on x86-64 and aarch64"
#endif

}  // namespace farpoint::simd
#endif
