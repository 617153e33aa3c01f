#include <gtest/gtest.h>

#include "model/simd/adam.h"
#include "model/simd/point_set.h"
#include "tests/model/fixtures.h"

namespace farpoint::testing {
namespace {

template <typename T>
class SimdTest : public ::testing::Test {};
using Scalars = ::testing::Types<float, double>;
TYPED_TEST_SUITE(SimdTest, Scalars, );

template <typename T>
constexpr double kTolerance = 300 * std::numeric_limits<T>::epsilon();

template <typename T>
void CheckProducts(Index rows, Index depth, Index columns, bool triangular, Random& random) {
  const MatrixOf<T> left = random.Normal(rows, depth).cast<T>();
  MatrixOf<T> right = random.Normal(depth, columns).cast<T>();
  for (Index k = 0; triangular && k < depth; ++k) right.row(k).head(std::min(k, columns)).setZero();
  const simd::Packed<T> packed(ViewOf(right));
  MatrixOf<T> product(rows, columns), distances(rows, columns), norms(rows, 1);
  MatrixOf<T> sum = MatrixOf<T>::Ones(rows, columns);
  simd::Kernels<T>::Multiply(ViewOf(left), packed, Into(product));
  simd::Kernels<T>::Multiply(ViewOf(left), packed, Into(sum), {.add = true, .lower = true});
  simd::Kernels<T>::SquaredDistances(ViewOf(left), packed, Into(distances));
  simd::Kernels<T>::SquaredNorms(ViewOf(product), Into(norms));
  for (Index i = 0; i < rows; ++i) {
    double norm = 0;
    for (Index j = 0; j < columns; ++j) {
      double dot = 0, distance = 0;
      for (Index k = 0; k < depth; ++k) {
        dot += 1.0 * left(i, k) * right(k, j);
        distance += std::pow(1.0 * left(i, k) - right(k, j), 2);
      }
      norm += dot * dot;
      ASSERT_NEAR(product(i, j), dot, kTolerance<T>);
      ASSERT_TRUE(j > i || std::abs(sum(i, j) - dot - 1) < kTolerance<T>);
      ASSERT_NEAR(distances(i, j), distance, kTolerance<T> * (1 + distance));
    }
    ASSERT_NEAR(norms(i, 0), norm, kTolerance<T> * (1 + norm));
  }
}

TYPED_TEST(SimdTest, ProductsAndDistancesMatchPlainLoopsAtEverySize) {
  ForEachTarget([] {
    Random random(0);
    for (Index columns = 1; columns <= 50; ++columns) {
      for (const Index rows : {1, 2, 3, 5, 7, 13, 55}) {
        CheckProducts<TypeParam>(rows, 1 + random.Below(40), columns, columns % 2, random);
      }
    }
  });
}

// AddProduct takes 256 terms at a time.
TYPED_TEST(SimdTest, DeepProductsMatchPlainLoops) {
  using T = TypeParam;
  ForEachTarget([] {
    Random random(0);
    for (const Index depth : {255, 256, 257, 512, 700}) {
      const MatrixOf<T> left = random.Normal(5, depth).cast<T>();
      const MatrixOf<T> right = random.Normal(depth, 19).cast<T>();
      MatrixOf<T> fresh, added = MatrixOf<T>::Ones(5, 19);
      AddProduct(ViewOf(left), ViewOf(right), fresh);
      AddProduct(ViewOf(left), ViewOf(right), added);
      for (Index i = 0; i < fresh.size(); ++i) {
        double dot = 0;
        for (Index k = 0; k < depth; ++k) dot += 1.0 * left(i / 19, k) * right(k, i % 19);
        ASSERT_NEAR(fresh.data()[i], dot, 10 * kTolerance<T>) << depth;
        ASSERT_NEAR(added.data()[i], dot + 1, 10 * kTolerance<T>) << depth;
      }
    }
  });
}

TYPED_TEST(SimdTest, ExpIsAccurateDownToZeroAndKeepsNaN) {
  using T = TypeParam;
  ForEachTarget([] {
    std::vector<T> x = {std::numeric_limits<T>::infinity(), 1e30F, NAN};
    for (int i = 0; i < 1000; ++i) x.push_back(static_cast<T>(i) / 7);
    std::vector<T> y = x;
    simd::Kernels<T>::Exp(y, -0.5, 2);
    EXPECT_EQ(y[0], 0);
    EXPECT_EQ(y[1], 0);
    EXPECT_TRUE(std::isnan(y[2]));
    for (size_t i = 3; i < x.size(); ++i) {
      ASSERT_NEAR(y[i] / (2 * std::exp(-0.5 * x[i])), 1, 4 * std::numeric_limits<T>::epsilon());
    }
  });
}

TYPED_TEST(SimdTest, SelectFindsWhatSortingDoes) {
  using T = TypeParam;
  ForEachTarget([] {
    for (Index size = 6; size < 100; ++size) {
      MatrixOf<T> values = Random(size).Normal(1, size).cast<T>();
      simd::Smallest<T> smallest;
      simd::Kernels<T>::Select(Values(values), smallest);
      std::vector<T> sorted(values.data(), values.data() + size);
      std::ranges::sort(sorted);
      for (size_t k = 0; k < smallest.values.size(); ++k) {
        ASSERT_EQ(smallest.values[k], sorted[k]);
        ASSERT_EQ(values(0, smallest.indices[k]), sorted[k]);
      }
    }
  });
}

// A full search: every distance, and a sort.
std::vector<simd::Neighbour> SortedPoints(std::span<const float> distances,
                                          const simd::Exclusion& exclusion) {
  std::vector<simd::Neighbour> all;
  for (uint32_t i = 0; i < distances.size(); ++i) {
    if (exclusion.sets[i] != exclusion.own) all.push_back({i, distances[i]});
  }
  std::ranges::stable_sort(all, {}, &simd::Neighbour::squared_distance);
  return all;
}

TEST(PointSetTest, APrunedSearchFindsWhatTheFullSearchFindsToTheBit) {
  ForEachTarget([] {
    Random random(0);
    for (const auto& [rows, columns] :
         {std::pair{1, 1}, {32, 2}, {33, 3}, {1025, 1}, {3000, 2}, {33'000, 4}, {700, 40}}) {
      const bool ties = columns < 4;
      const auto draw = [&, width = columns](Index count, double spread) -> MatrixOf<float> {
        const Matrix x = spread * random.Normal(count, width);
        return (ties ? Matrix(x.array().round()) : x).cast<float>();
      };
      const MatrixOf<float> points = draw(rows, 3), queries = draw(7, 5);
      const simd::PointSet set(ViewOf(points));
      EXPECT_TRUE(rows < 700 || set.prunes() == (columns < 40)) << rows;
      Indices sets(rows);
      for (size_t& one : sets) one = random.Below(3);
      const size_t count = 1 + random.Below(20);
      std::vector<simd::Neighbour> found(queries.rows() * count);
      const simd::View<simd::Neighbour> nearest{found.data(), 7, count};
      set.Nearest(ViewOf(queries), nearest, {sets, 0});
      for (size_t i = 0; i < nearest.rows; ++i) {
        std::vector<float> distances(rows);
        set.Distances(RowOf(ViewOf(queries), i), distances);
        for (int j = 0; j < rows; ++j) {
          const float exact = (points.row(j) - queries.row(i)).squaredNorm();
          ASSERT_NEAR(distances[j], exact, 1e-6 * exact);
        }
        auto all = SortedPoints(distances, {sets, 0});
        all.resize(count);
        EXPECT_TRUE(std::ranges::equal(RowOf(nearest, i), all)) << rows;
        set.Nearest(ViewOf(queries).Rows(i, 1), nearest.Rows(i, 1), {sets, 0});
        EXPECT_TRUE(std::ranges::equal(RowOf(nearest, i), all)) << rows;
      }
    }
  });
}

TEST(PointSetTest, SlackBoundsTheErrorOfEachNeighbourInAnyBatch) {
  ForEachTarget([] {
    constexpr size_t kCount = 8, kQueries = 30;
    Random random(0);
    size_t inexact = 0;
    for (const auto& [columns, slack] : {std::pair{2, 0.5}, {5, 2.5}, {8, 7.0}, {60, 2.5}}) {
      const MatrixOf<float> points = random.Normal(4000, columns).cast<float>(),
                            queries = random.Normal(kQueries, columns).cast<float>();
      const simd::PointSet set(ViewOf(points), slack);
      std::vector<simd::Neighbour> found(kQueries * kCount), alone(kCount);
      const simd::View<simd::Neighbour> nearest{found.data(), kQueries, kCount};
      set.Nearest(ViewOf(queries), nearest);
      for (size_t i = 0; i < kQueries; ++i) {
        std::vector<float> distances(points.rows());
        set.Distances(RowOf(ViewOf(queries), i), distances);
        const auto all = SortedPoints(distances, {Indices(distances.size()), 1});
        for (size_t k = 0; k < kCount; ++k) {
          EXPECT_EQ(nearest(i, k).squared_distance, distances[nearest(i, k).index]);
          EXPECT_LE(nearest(i, k).squared_distance, (1 + slack) * all[k].squared_distance);
          inexact += nearest(i, k) != all[k];
        }
        set.Nearest(ViewOf(queries).Rows(i, 1), {alone.data(), 1, kCount});
        EXPECT_TRUE(std::ranges::equal(RowOf(nearest, i), alone));
      }
    }
    EXPECT_GT(inexact, 0);
  });
}

TEST(PointSetTest, AQueryThatIsNoNumberFindsNothing) {
  ForEachTarget([] {
    const MatrixOf<float> points = Random(0).Normal(2000, 2).cast<float>();
    const simd::PointSet set(ViewOf(points));
    for (const float wild : {NAN, HUGE_VALF, -HUGE_VALF, 1e30F}) {
      simd::Neighbour nearest;
      set.Nearest(ViewOf(MatrixOf<float>{{0, wild}}), {&nearest, 1, 1});
      EXPECT_FALSE(nearest.found());
    }
  });
}

TEST(AdamTest, FirstStepHasTheLengthOfTheLearningRate) {
  ForEachTarget([] {
    std::vector<double> gradient = {3, -0.2, 50, 1, -1, 2, 2, -2, 7, -9, 4};
    std::vector<double> x(11), average(11), first(11), second(11);
    const simd::AdamState state{x.data(), average.data(), first.data(), second.data()};
    const simd::AdamStep step{.age = 1, .learning_rate = 0.1, .averaging = 0.5};
    ASSERT_TRUE(simd::Ascend(step, gradient, state));
    for (size_t i = 0; i < x.size(); ++i) {
      EXPECT_NEAR(x[i], std::copysign(0.1, gradient[i]), 1e-7);
      EXPECT_DOUBLE_EQ(average[i], x[i] / 2);
    }
    gradient.back() = NAN;
    EXPECT_FALSE(simd::Ascend(step, gradient, state));
  });
}

// Algorithm 1 of Kingma and Ba. At step 1 the decays cancel, so only later steps show them.
TEST(AdamTest, LaterStepsFollowThePaper) {
  ForEachTarget([] {
    constexpr Index kSize = 11;
    using Array = Eigen::ArrayXd;
    Array x = Array::Zero(kSize), average = x, first = x, second = x;
    Array theta = x, mean_theta = x, m = x, v = x;
    Random random(0);
    for (int t = 1; t <= 30; ++t) {
      const Matrix gradient = random.Normal(kSize, 1);
      ASSERT_TRUE(simd::Ascend({.age = t, .learning_rate = 0.1, .averaging = 0.25},
                               {gradient.data(), kSize},
                               {x.data(), average.data(), first.data(), second.data()}));
      const Array g = Array::Map(gradient.data(), kSize);
      m = 0.9 * m + 0.1 * g;
      v = 0.99 * v + 0.01 * g.square();
      theta += 0.1 * m / (1 - std::pow(0.9, t)) / ((v / (1 - std::pow(0.99, t))).sqrt() + 1e-8);
      mean_theta = 0.75 * mean_theta + 0.25 * theta;
      ASSERT_LT((x - theta).abs().maxCoeff(), 1e-12) << t;
      ASSERT_LT((average - mean_theta).abs().maxCoeff(), 1e-12) << t;
    }
  });
}

}  // namespace
}  // namespace farpoint::testing
