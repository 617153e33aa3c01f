// What training makes of a column.
#include <cmath>
#include <functional>
#include <random>
#include <tuple>

#include "absl/strings/str_format.h"
#include "data/infer/table_builder.h"
#include "data/table/amount.h"
#include "tests/data/table_fixture.h"

namespace farpoint {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pair;

using CellOf = std::function<std::string(int)>;

class Columns : public Table {
 protected:
  // A table of the column `name`, a number x, and a target y that is noise.
  static std::string With(const std::string& name, const CellOf& cell, int rows = 200) {
    std::mt19937 random(4);
    std::string text = name + ",x,y\n";
    for (int i = 0; i < rows; ++i) {
      absl::StrAppend(&text, cell(i), ",", i % 7 + 0.5, ",", random() % 1000, "\n");
    }
    return text;
  }
  // As in "left out: free text".
  std::string Fate(const std::string& name, const CellOf& cell, const ColumnOptions& options = {}) {
    const auto data = Train(With(name, cell), options);
    if (!data.ok()) return std::string{data.status().message()};
    return report_.columns[0].use + ": " + report_.columns[0].detail;
  }
  static CellOf Cycle(const std::vector<std::string>& cells) {
    return [cells](int i) { return cells[i % cells.size()]; };
  }
};

TEST_F(Columns, IdentifiersNamesAndFreeTextAreLeftOutUnlessInsistedOn) {
  const CellOf customer = [](int i) {
    return absl::StrFormat("%04d-V%cV%cG", 7 * i, 'A' + i % 26, 'A' + i / 26);
  };
  EXPECT_THAT(Fate("customer", customer), HasSubstr("left out: an identifier"));
  EXPECT_THAT(FeatureNames(Train(With("customer", customer))->schema), ElementsAre("x"));
  EXPECT_EQ(Fate("customer", customer, {.features = {"customer"}}), "category: 200 values");
  EXPECT_EQ(Fate("customer", customer, {.categorical = {"customer"}}), "category: 200 values");
  EXPECT_THAT(Fate("ticket", [](int i) { return absl::StrCat("#", i); }), HasSubstr("identifier"));
  EXPECT_THAT(
      Fate("note",
           [](int i) { return i % 3 ? absl::StrCat("it broke on day ", i, " again") : "none"; }),
      HasSubstr("left out: free text"));
  for (const char* suffix : {".jpg", "-A", "@example.com", " Main Street"}) {
    EXPECT_THAT(Fate("v", [&](int i) { return absl::StrCat(i, suffix); }), HasSubstr("left out"));
  }
  std::vector<std::string> notes;
  ASSERT_TRUE(ReadTrainingTable(Write(With("customer", customer)), {.targets = {"y"}}, notes).ok());
  EXPECT_THAT(notes, Contains(HasSubstr("left out \"customer\"")));
}

TEST_F(Columns, TextThatRepeatsIsACategoryThoughMostOfItIsNumbers) {
  const CellOf ticket = [](int i) { return absl::StrCat(i % 5 ? "" : "PC ", 17000 + i % 150); };
  EXPECT_EQ(Fate("ticket", ticket), "category: 150 values");
  // Readings with slips among them are no codes.
  EXPECT_THAT(Fate("p", [](int i) { return absl::StrCat(i % 150, i % 5 ? "" : " bar"); }),
              HasSubstr("line 2: column \"p\" holds \"0 bar\""));
}

TEST_F(Columns, ANumericIdentifierIsLeftOut) {
  const CellOf shuffled = [](int i) { return absl::StrCat(i * 77 % 200); };
  EXPECT_THAT(FeatureNames(Train(With("Order", shuffled))->schema), ElementsAre("x"));
  EXPECT_EQ(Fate("Order", shuffled, {.features = {"Order"}}), "number: ");
  EXPECT_THAT(Fate("userId", [](int i) { return absl::StrCat(i * i); }), HasSubstr("identifier"));
  EXPECT_THAT(Fate("invoice", [](int i) { return absl::StrCat(9 * i); }), HasSubstr("identifier"));
  EXPECT_THAT(Fate("shop_id", Cycle({"1", "2", "3"})), HasSubstr("number: if these are codes"));
  EXPECT_EQ(Fate("price", [](int i) { return absl::StrCat(i * 7919 % 10007); }), "number: ");
}

TEST_F(Columns, ACounterThatTheTargetFollowsIsKept) {
  std::string text = "step,x,y\n";
  for (int i = 0; i < 200; ++i) absl::StrAppend(&text, i, ",", i % 7, ",", std::sin(i / 5.0), "\n");
  EXPECT_EQ(Train(text)->inputs[3][0], 3);
}

TEST_F(Columns, CodesThatDifferStayApart) {
  const std::vector<std::string> codes = {
      "3", "3.1", "3.10", "0042", "042", "1234567890123456781", "1234567890123456789"};
  const auto data = Train(With("v", Cycle(codes)), {.categorical = {"v"}});
  ASSERT_THAT(data->schema.features(0).categories(), ::testing::ElementsAreArray(codes));
  for (int i = 0; i < 7; ++i) EXPECT_EQ(data->inputs[i][0], i);
  const FeatureParser parser(data->schema.features(0), data->schema);
  EXPECT_EQ(*parser.FromText("3.0"), 0);
  EXPECT_EQ(*parser.FromNumber(3.1), 1);
  EXPECT_EQ(*parser.FromText("3,10"), 2);
  EXPECT_EQ(*parser.FromText("42"), kUnseen);

  const v1::Schema lone =
      Train(With("v", Cycle({"042", "2.50", "1.0", "1", codes[5]})), {.categorical = {"v"}})
          ->schema;
  EXPECT_THAT(lone.features(0).categories(), ElementsAre("1", "2.5", "042", codes[5]));
  const FeatureParser strict(lone.features(0), lone);
  EXPECT_EQ(*strict.FromText("2.50"), 1);
  EXPECT_EQ(*strict.FromText("42"), 2);
  EXPECT_EQ(*strict.FromText("0042"), kUnseen);
  EXPECT_EQ(*strict.FromText(codes[6]), kUnseen);
  EXPECT_EQ(*FeatureParser(lone.features(0), {}).FromText("0042"), 2);  // As a model of 0.1 does.

  EXPECT_EQ(Fate("v", Cycle({"042", "0042"})), "category: 2 values");
  EXPECT_EQ(Fate("v", Cycle({codes[5], codes[6]})), "category: 2 values");
  EXPECT_EQ(Fate("v", Cycle({"0E1", "0E2", "A", "B", "C"})), "category: 5 values");
}

TEST_F(Columns, ClassesThatDifferStayApart) {
  EXPECT_THAT(Train("x,y\n1,250.1\n2,250.10\n")->schema.classes(), ElementsAre("250.1", "250.10"));
  EXPECT_THAT(
      Train("x,y\n1,250.1\n2,250.10\n3,7.0\n", {.task = v1::TASK_CLASSIFICATION})->schema.classes(),
      ElementsAre("7", "250.1", "250.10"));
}

TEST_F(Columns, CodesWithLeadingZerosAreCategories) {
  const auto data = Train(With("area", Cycle({"01234", "98101", "20500"})));
  EXPECT_THAT(data->schema.features(0).categories(), ElementsAre("01234", "20500", "98101"));
  EXPECT_EQ(*FeatureParser(data->schema.features(0), data->schema).FromNumber(1234), 0);
  EXPECT_EQ(Fate("dialling code", Cycle({"030", "089"})), "category: 2 values");
  EXPECT_EQ(Fate("month", Cycle({"01", "02", "11"})), "number: ");
  EXPECT_EQ(Fate("departs", Cycle({"0830", "1745"})), "number: ");
  EXPECT_EQ(Fate("cents", [](int i) { return absl::StrFormat("%07d", i * 7919 % 10007); }),
            "number: ");
  EXPECT_EQ(Fate("area", Cycle({"01234", "98101"}), {.numeric = {"area"}}), "number: ");
}

TEST_F(Columns, NaAmongPlaceCodesIsOneOfThem) {
  const std::string text = "region,x,y\nNA,1,NA\nEU,NA,EU\n,2,APAC\nAS,3,\n";
  const auto data = Train(text);
  EXPECT_THAT(data->schema.classes(), ElementsAre("APAC", "EU", "NA"));
  EXPECT_THAT(data->inputs.values, ElementsAre(1, 1, 0, IsNan(), IsNan(), 2));
  EXPECT_THAT(ReadDataset(path_, data->schema)->targets.values, ElementsAre(2, 1, 0, IsNan()));
  EXPECT_THAT(Train(text, {.na_values = {"NA"}})->schema.classes(), ElementsAre("APAC", "EU"));
  EXPECT_THAT(Train("x,y\n1,NA\n2,TRUE\n3,FALSE\n")->schema.classes(),
              ElementsAre("FALSE", "TRUE"));
  EXPECT_THAT(notes_, Contains(HasSubstr("if \"NA\" is a class, use not_na NA")));
  EXPECT_EQ(Fate("quality", Cycle({"Gd", "TA", "NA", "Gd"})), "category: 2 values; 50 gaps");
}

TEST(Amounts, AreReadWithTheirSigns) {
  for (const auto& [text, value, unit] :
       std::vector<std::tuple<std::string, double, std::string>>{{"$1,728.74", 1728.74, "$"},
                                                                 {"$1,728", 1728, "$"},
                                                                 {"-$12", -12, "$"},
                                                                 {"$-12", -12, "$"},
                                                                 {"($12.50)", -12.5, "$"},
                                                                 {"$ (12.50)", -12.5, "$"},
                                                                 {"$.50", 0.5, "$"},
                                                                 {"1.728,74\u00a0€", 1728.74, "€"},
                                                                 {"12.5 EUR", 12.5, "€"},
                                                                 {"CHF 1'234.50", 1234.5, "CHF"},
                                                                 {"R$ 7,5", 7.5, "R$"},
                                                                 {"51%", 51, "%"},
                                                                 {"−2,5 %", -2.5, "%"},
                                                                 {"7", 7, ""}}) {
    const Amount amount = ParseAmount(text, DecimalMark::kLikelyPoint);
    EXPECT_EQ(std::tie(amount.value, amount.unit), std::tie(value, unit)) << text;
  }
  EXPECT_EQ(ParseAmount("1.728 €", DecimalMark::kLikelyPoint).kind, ParsedNumber::Kind::kAmbiguous);
  for (const char* text :
       {"$", "$5k", "$5-$10", "5-10%", "<5%", "PC 17599", "$5%", "1$2", "\xe2 1"}) {
    EXPECT_EQ(ParseAmount(text, DecimalMark::kPoint).kind, ParsedNumber::Kind::kOther) << text;
  }
}

TEST_F(Columns, AmountsAreNumbersInOneUnit) {
  const auto data = Train("price;rate;y\n1.728 €;5%;1\n0,5 €;None;2\n3;0;4\n");
  ASSERT_TRUE(data.ok()) << data.status();
  EXPECT_THAT(data->inputs.values, ElementsAre(1728, 5, 0.5, IsNan(), 3, 0));
  const FeatureParser price(data->schema.features(0), data->schema);
  EXPECT_EQ(*price.FromText("2.500 €"), 2500);
  EXPECT_THAT(std::string{price.FromText("$2").status().message()}, HasSubstr("it was in \"€\""));
  EXPECT_THAT(Read("a,flow rate\n$1,51%\n")->inputs.errors,
              ElementsAre(Pair(0, HasSubstr("\"51%\", but"))));

  const auto with = [](const char* odd) {
    return [=](int i) { return i == 9 ? odd : absl::StrCat(i, "%"); };
  };
  EXPECT_THAT(Fate("v", with("$9")), HasSubstr("line 11: column \"v\" holds \"$9\", but above"));
  EXPECT_THAT(Fate("v", with("0.09")), HasSubstr("line 11: column \"v\" holds 0.09 among"));
  EXPECT_THAT(Fate("v", with("oops")), HasSubstr("line 11: column \"v\" holds \"oops\""));
  EXPECT_EQ(Fate("plan", Cycle({"$5", "$10", "free"})), "category: 3 values");

  const auto target = Train(With("v", with("9%")), {.targets = {"v"}});
  EXPECT_EQ(ReadDataset(path_, target->schema)->targets.values[51], 51);
  const int rows = kMaxCategories + 50;
  EXPECT_EQ(
      Train(Column(rows, [](int i) { return absl::StrCat("$", i, ".5"); }))->inputs.values.back(),
      rows - 0.5);
}

TEST_F(Columns, ListsOfOneLengthAreAVector) {
  const CellOf list =
      Cycle({"\"[0.1, 2, -3]\"", "\"{4,NULL,6}\"", "[ 7.  8.e+00 9. ]", "", "\"(1, 2, 3)\""});
  const auto data = Train(With("v", list));
  ASSERT_THAT(FeatureNames(data->schema), ElementsAre("v_0", "v_1", "v_2", "x"));
  EXPECT_THAT(data->inputs[0], ElementsAre(0.1, 2, -3, 0.5));
  EXPECT_THAT(data->inputs[1], ElementsAre(4, IsNan(), 6, 1.5));
  EXPECT_THAT(data->inputs[2], ElementsAre(7, 8, 9, 2.5));
  EXPECT_THAT(data->inputs[3], ElementsAre(IsNan(), IsNan(), IsNan(), 3.5));
  EXPECT_EQ(Train(With("v", list), {.features = FeatureNames(data->schema)})->inputs.width, 4);

  for (const char* text : {"x,v\n4,[1 2 3]\n", "x,v_2,v_1,v_0\n4,3,2,1\n", R"({"v":[1,2,3],"x":4})",
                           R"({"v":"{1,2,3}","x":4})"}) {
    EXPECT_THAT(ReadDataset(Write(text), data->schema)->inputs.values, ElementsAre(1, 2, 3, 4))
        << text;
  }
  EXPECT_THAT(
      ReadDataset(Write("x,v\n4,[1 2]\n4,[1 2 3]\n4,5\n"), data->schema)->inputs.errors,
      ElementsAre(Pair(0, HasSubstr("a list of 2, not of 3")), Pair(2, HasSubstr("not a list"))));
  EXPECT_THAT(Fate("v", [](int i) { return i == 9 ? "[1]" : "[1 2]"; }), HasSubstr("line 11"));
  EXPECT_EQ(Fate("tags", Cycle({"[1]", "[1 2]"})), "category: 2 values");
}

TEST_F(Columns, NotNaFreesASpelling) {
  const std::string text = "region,x,y\nNA,1,NA\nEU,NA,EU\nN/A,2,NA\n";
  const auto data = Train(text, {.not_na = {"NA"}});
  EXPECT_THAT(data->schema.classes(), ElementsAre("EU", "NA"));
  EXPECT_THAT(data->inputs.values, ElementsAre(1, 1, 0, IsNan(), IsNan(), 2));
  EXPECT_THAT(ReadDataset(path_, data->schema)->targets.values, ElementsAre(1, 0, 1));
  EXPECT_THAT(Refusal(text, {.not_na = {"EU"}}), HasSubstr("not_na names \"EU\""));
}

TEST_F(Columns, CategoriesReachTheirLimit) {
  const auto shops = [](int count) {
    return With(
        "shop", [=](int i) { return absl::StrCat("s", i % count); }, 2 * count);
  };
  EXPECT_EQ(Train(shops(kMaxCategories))->schema.features(0).categories_size(), kMaxCategories);
  const std::string more = shops(kMaxCategories + 1);
  EXPECT_THAT(Refusal(more, {.categorical = {"shop"}}), HasSubstr("limit of 100000 categories"));
  EXPECT_THAT(FeatureNames(Train(more)->schema), ElementsAre("x"));
  EXPECT_THAT(report_.columns[0].detail, HasSubstr("limit of 100000 categories"));
}

TEST_F(Columns, TheOutputsOfPredictAreNoInputs) {
  const std::string header =
      "mean_age,y,mean,variance,variance_noise,lower,upper,prob_a,ood_score,ood_p_value,is_ood,"
      "error\n";
  const std::string text = header + "1,2,3,4,5,6,7,8,9,1,false,\n2,3,3,4,5,6,7,8,9,1,true,\n";
  EXPECT_THAT(FeatureNames(Train(text)->schema), ElementsAre("mean_age"));
  EXPECT_THAT(report_.columns[8].detail, HasSubstr("an output of predict"));
  EXPECT_THAT(FeatureNames(Train("mean,error,y\n1,2,3\n")->schema), ElementsAre("mean", "error"));
}

TEST_F(Columns, AGuardHasNoTargets) {
  const auto data = ReadTrainingTable(Write("Pump 7\nRate,5\n\na,b,c\n1,2,x\n3,4,y\n"), {}, notes_);
  ASSERT_TRUE(data.ok()) << data.status();
  EXPECT_EQ(data->schema.task(), v1::TASK_UNSPECIFIED);
  EXPECT_EQ(data->targets.width, 0);
  EXPECT_THAT(data->inputs.values, ElementsAre(1, 2, 0, 3, 4, 1));
  EXPECT_EQ(ReadDataset(path_, data->schema, {ReadOptions::Targets::kRequired})->inputs.size(), 2);
}

TEST_F(Columns, AFirstGapMayBeAllowed) {
  EXPECT_THAT(Read("a,flow rate\n,2\n")->inputs.errors,
              ElementsAre(Pair(0, HasSubstr("allow_missing"))));
  const auto allowed = Read("a,flow rate\n,2\n", {.allow_missing = true});
  EXPECT_THAT(allowed->inputs.errors, ElementsAre());
  EXPECT_THAT(allowed->inputs.values, ElementsAre(IsNan(), 2));
}

TEST(TableBuilder, TakesTypedCellsWithoutAFile) {
  const auto builder =
      TableBuilder::Create("the frame", {"t", "c", "y"}, {.targets = {"y"}}).value();
  builder->BeginSource({"the frame", false});
  size_t row = 0;
  for (const double y : {1.5, kMissing, 2.5, 3.5}) {
    ++row;
    const std::vector<Cell> cells = {
        Cell::Number(60.0 * row), {row < 4 ? "b" : "a"}, Cell::Number(y)};
    ASSERT_TRUE(builder->Add(cells, row).ok());
  }
  std::vector<std::string> notes;
  TableReport report;
  const Dataset data = builder->Finish(notes, report).value();
  EXPECT_THAT(data.inputs.values, ElementsAre(60, 1, 180, 1, 240, 0));
  EXPECT_EQ(report.origins.Place(1), "the frame, row 3");
  EXPECT_EQ(report.origins.rows[1].number, 3);
}

}  // namespace
}  // namespace farpoint
