#include <gmock/gmock.h>

#include "farpoint/model_file.h"
#include "tests/flag/tables.h"
#include "tests/support/models.h"
#include "tests/support/view_scores.h"

namespace farpoint::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

enum Column { kItems, kNet, kShipping, kTotal, kWeight, kCarrier, kColumns };

// Whole items, long-tailed amounts with their sum, and a weight that settles the carrier.
Dataset Orders(size_t rows, uint64_t seed) {
  Dataset data = Table(rows, seed, [](Dice& dice) -> std::vector<double> {
    const double net = std::exp(4 + dice.Normal()), shipping = std::exp(2 + dice.Normal() / 2);
    const double carrier = dice.Below(3), weight = 20 * (carrier + 1) + dice.Normal();
    return {1 + dice.Below(30), net, shipping, net + shipping, weight, carrier};
  });
  Categorise(data, kCarrier, 3);
  data.schema.mutable_features(kShipping)->set_may_be_missing(true);
  return data;
}

const Predictor& OrderGuard() {
  static const auto* const guard = new auto(Guard(Orders(3000, 0)));
  return **guard;
}

// New orders, each with one cell changed.
Rows Spoilt(Column column, const std::function<double(double)>& change) {
  Rows rows = Orders(200, 1).inputs;
  for (size_t i = 0; i < rows.size(); ++i) rows[i][column] = change(rows[i][column]);
  return rows;
}

Dataset Vectors(size_t rows, uint64_t seed, int first_topic) {
  Dataset data = Table(rows, seed, [&](Dice& dice) {
    std::vector<double> vector(300);
    for (double& x : vector) x = dice.Normal() / 4;
    vector[first_topic + static_cast<size_t>(dice.Below(5))] += 6;
    return vector;
  });
  data.schema.set_embedding(true);
  return data;
}

void ExpectReference(const Predictor& guard, Rows rows) {
  rows.values.resize(20 * rows.width);
  const std::vector<double> truth = ViewScores(guard.model(), rows);
  const std::vector<double> scores =
      Predictor::Create(WithExactSearch(guard.model())).value()->Predict(rows).value().ood_score;
  for (size_t i = 0; i < rows.size(); ++i) {
    ASSERT_NEAR(scores[i], truth[i], 1e-3 * (1 + std::abs(truth[i]))) << "row " << i;
  }
}

TEST(ViewsTest, ScoresFollowTheirFormulas) {
  ASSERT_EQ(OrderGuard().model().ood_score().views().views_size(), 6);
  ExpectReference(OrderGuard(), Orders(20, 1).inputs);
  ExpectReference(OrderGuard(), Spoilt(kItems, [](double x) { return x + 0.5; }));
  ExpectReference(OrderGuard(), Spoilt(kWeight, [](double x) { return -x; }));
  ExpectReference(OrderGuard(), Spoilt(kShipping, [](double) { return kMissing; }));
  ExpectReference(*Guard(Vectors(400, 0, 0)), Vectors(30, 1, 3).inputs);
}

TEST(ViewsTest, RatesHold) {
  const Predictions p = Guard(Orders(20'000, 2))->Predict(Orders(10'000, 3).inputs).value();
  for (const double rate : {0.01, 0.05, 0.5}) {
    EXPECT_NEAR(ShareAtMost(p.ood_p_value, rate), rate, Band(rate, 2000, 10'000));
  }
}

TEST(ViewsTest, RulesThatAlwaysHeldAreCaughtAndBlamed) {
  for (const auto& [column, change] : std::vector<std::pair<Column, double (*)(double)>>{
           {kItems, [](double x) { return x > 15 ? x - 0.1 : x + 0.1; }},
           {kWeight, [](double) { return 0.0; }},
           {kItems, [](double) { return -1.0; }},
           {kNet, [](double x) { return -x; }},
           {kWeight, [](double x) { return 100 * x; }}}) {
    const Predictions p = OrderGuard().Predict(Spoilt(column, change), {.explain = 1}).value();
    EXPECT_THAT(p.is_ood, Each(1)) << column;
    EXPECT_GE(std::ranges::count(p.ood_features, column), 190) << column;
  }
}

TEST(ViewsTest, ABrokenSumIsCaughtAndItsValueRestored) {
  const Rows rows = Spoilt(kTotal, [](double x) { return x + 1; });  // A hundredth of a deviation.
  const Predictions p = OrderGuard().Predict(rows, {.explain = kColumns}).value();
  EXPECT_THAT(p.is_ood, Each(1));
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto blamed = std::span(p.ood_features).subspan(i * kColumns, kColumns);
    const size_t at = i * kColumns + (std::ranges::find(blamed, kTotal) - blamed.begin());
    EXPECT_THAT(std::vector(blamed.begin(), blamed.begin() + 3),
                ::testing::UnorderedElementsAre(kNet, kShipping, kTotal));
    EXPECT_EQ(p.ood_value[at], rows[i][kTotal]);
    EXPECT_NEAR(p.ood_expected[at], rows[i][kTotal] - 1, 0.01);
    const auto shares = std::span(p.ood_share).subspan(i * kColumns, kColumns);
    EXPECT_NEAR(std::accumulate(shares.begin(), shares.end(), 0.0), 1, 1e-9);
  }
}

TEST(ViewsTest, AGapInASumAndATripThroughFloat32AreOrdinary) {
  EXPECT_LT(Mean(OrderGuard().Predict(Spoilt(kShipping, [](double) { return kMissing; }))->is_ood),
            0.05);
  const auto row = [](Dice& dice) { return std::vector{0.1, dice.Normal(), 0.1 * dice.Below(4)}; };
  Rows rows = Table(300, 1, row).inputs;
  for (double& x : rows.values) x = static_cast<float>(x);
  EXPECT_LT(Mean(Guard(Table(1000, 0, row))->Predict(rows)->is_ood), 0.05);
}

TEST(ViewsTest, ExpectsTheNumberAndTheCategoryThatTheOthersImply) {
  const Rows rows{kColumns, {5, 50, 8, 58, 4e7, 1, 5, 50, 8, 58, 60, kUnseen}};
  const Predictions p = OrderGuard().Predict(rows, {.explain = 1}).value();
  EXPECT_THAT(p.ood_features, ElementsAre(kWeight, kCarrier));
  EXPECT_THAT(p.ood_expected, ElementsAre(::testing::DoubleNear(40, 2), 2));
  EXPECT_THAT(p.ood_share, ElementsAre(::testing::Gt(0.9), 1));
}

TEST(ViewsTest, ALaterDateAndANewIdentifierAreNoReasonToFlag) {
  const auto dated = [](double start) {
    Dataset data = Table(1000, static_cast<uint64_t>(start), [&](Dice& dice) {
      return std::vector{dice.Normal(), start += 3600, start};
    });
    data.schema.mutable_features(1)->set_kind(v1::FEATURE_KIND_TIMESTAMP);
    data.schema.mutable_features(2)->set_calendar(v1::CALENDAR_RISING);
    return data;
  };
  EXPECT_LT(Mean(Guard(dated(1.7e9))->Predict(dated(1.9e9).inputs)->is_ood), 0.05);
}

TEST(ViewsTest, AnEmbeddingIsJudgedByItsDirection) {
  const auto guard = Guard(Vectors(800, 0, 0));
  Rows known = Vectors(200, 1, 0).inputs;
  for (double& x : known.values) x *= 50;
  EXPECT_LT(Mean(guard->Predict(known)->is_ood), 0.06);
  EXPECT_GT(Mean(guard->Predict(Vectors(200, 1, 5).inputs)->is_ood), 0.95);
}

TEST(ViewsTest, ARowGetsTheSameBitsInAnyBatch) {
  Rows rows = Spoilt(kNet, [](double x) { return x * x / 60; });
  for (size_t i = 0; i < rows.size(); i += 3) rows[i][kShipping] = kMissing;
  ThreadPool pool(3);
  const Predictions all = OrderGuard().Predict(rows, {.explain = 1}, &pool).value();
  for (size_t i = 0; i < rows.size(); ++i) {
    const Rows row{rows.width, {rows[i].begin(), rows[i].end()}};
    const Predictions one = OrderGuard().Predict(row, {.explain = 1}).value();
    ASSERT_EQ(one.ood_score[0], all.ood_score[i]);
    ASSERT_EQ(one.distributional_entropy[0], all.distributional_entropy[i]);
    ASSERT_EQ(one.ood_expected[0], all.ood_expected[i]);
    ASSERT_EQ(one.ood_share[0], all.ood_share[i]);
  }
}

TEST(ViewsTest, AGuardsEntropyRisesToThatOfItsPrior) {
  const Rows rows{kColumns, {5, 50, 8, 58, 40, 1, 5, 50, 8, 58, 1e300, 1}};
  const Predictions p = OrderGuard().Predict(rows).value();
  EXPECT_THAT(p.error, Each(""));
  EXPECT_THAT(p.distributional_entropy,
              ElementsAre(::testing::Lt(0), ::testing::DoubleNear(1.418938533, 1e-9)));
}

TEST(ViewsTest, DegenerateTablesGetAnAnswer) {
  Dataset categories = Table(50, 0, [](Dice& dice) { return std::vector{dice.Below(2)}; });
  Categorise(categories, 0, 2);
  const auto pair = [](Dice& dice) { return std::vector{dice.Normal(), dice.Normal()}; };
  Dataset times = Table(50, 0, [](Dice& dice) { return std::vector{1e9 * dice.Uniform()}; });
  times.schema.mutable_features(0)->set_kind(v1::FEATURE_KIND_TIMESTAMP);
  for (const Dataset& data :
       {categories, times, Table(2, 0, pair), Table(7, 0, pair),
        Table(50, 0,
              [](Dice&) {
                return std::vector{1.0, 0.0};
              }),
        Table(50, 0, [](Dice& dice) { return std::vector{1e-200 * dice.Normal()}; })}) {
    const Predictions p = Guard(data)->Predict(data.inputs, {.explain = 2}).value();
    EXPECT_THAT(p.error, Each(""));
  }
}

TEST(ViewsTest, TheEntropyScoreHoldsNoRowsButStillExplains) {
  const TrainOptions options{.inducing = 8, .steps = 20, .ood_score = v1::OOD_SCORE_KIND_ENTROPY};
  const v1::Model model = Train({RegressionData(300), options}).value().model;
  EXPECT_FALSE(model.ood_score().has_support());
  for (const v1::View& view : model.ood_score().views().views()) EXPECT_FALSE(view.has_support());
  const auto predictor = Predictor::Create(model).value();
  EXPECT_THAT(predictor->Predict({3, {0, 9, 0}}, {.explain = 1})->ood_features, ElementsAre(1));
}

TEST(ViewsTest, ViewsOfTheWrongShapeAreRefused) {
  using Damage = void (*)(v1::Views&);
  for (const Damage damage : std::initializer_list<Damage>{
           [](v1::Views& v) { v.mutable_warps()->RemoveLast(); },
           [](v1::Views& v) { v.clear_warps(); },
           [](v1::Views& v) { v.mutable_warps(kNet)->set_y(1, 1e9); },
           [](v1::Views& v) { v.clear_scaling(); },
           [](v1::Views& v) { v.add_views()->set_slope(1); },
           [](v1::Views& v) { v.mutable_views(0)->set_slope(kMissing); },
           [](v1::Views& v) { v.mutable_views(1)->mutable_support()->add_offsets(0); },
           [](v1::Views& v) { v.mutable_views(2)->mutable_relations()->clear_centre(); },
           [](v1::Views& v) { v.mutable_views(4)->mutable_limits()->add_numbers(); },
           [](v1::Views& v) {
             v.mutable_views(5)->mutable_limits()->mutable_numbers(0)->set_least(99);
           }}) {
    v1::Model model = OrderGuard().model();
    damage(*model.mutable_ood_score()->mutable_views());
    EXPECT_FALSE(Predictor::Create(std::move(model)).ok());
  }
}

}  // namespace
}  // namespace farpoint::testing
