#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "data/read/dataset_reader.h"
#include "data/read/line_reader.h"
#include "data/table/column_index.h"
#include "data/table/feature_parser.h"
#include "data/write/table_writer.h"
#include "tests/data/table_fixture.h"

namespace farpoint {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pair;

TEST(Numbers, AreReadAsPeopleWriteThem) {
  const std::vector<std::pair<std::string, double>> cases = {
      {"-1.5e3", -1500},    {"+2", 2},           {".5", 0.5},
      {"1,5", 1.5},         {"0,125", 0.125},    {"1234,567", 1234.567},
      {"1,234.5", 1234.5},  {"1.234,5", 1234.5}, {"1 234,5", 1234.5},
      {"1\u00a0234", 1234}, {"1'234.5", 1234.5}, {"1.234.567", 1234567},
      {"−2.5", -2.5},       {"2.5-", -2.5},      {"(2.5)", -2.5},
      {"1,5E-3", 0.0015},   {"１２", 12},        {"1e-999", 0}};
  for (const auto& [text, value] : cases) {
    const ParsedNumber parsed = ParseNumber(text, DecimalMark::kUnknown);
    EXPECT_EQ(parsed.kind, ParsedNumber::Kind::kNumber) << text;
    EXPECT_EQ(parsed.value, value) << text;
  }
  for (const char* text : {"", "-", "12 bar", "1,2,3", "1.2.3", "0x10", "--1", "(-1)", "5%", "1 2",
                           "nan", "1e", "10²", "10⁴", "12,34.5", "2024-01-31"}) {
    EXPECT_EQ(ParseNumber(text, DecimalMark::kPoint).kind, ParsedNumber::Kind::kOther) << text;
  }
}

TEST_F(Table, OtherNumbersSettleAnAmbiguousMark) {
  EXPECT_THAT(Read("a;flow rate\n1.234;0,5\n")->inputs.values, ElementsAre(1234, 0.5));
  EXPECT_THAT(Read("a;flow rate\n1.234;0.5\n")->inputs.values, ElementsAre(1.234, 0.5));
  EXPECT_THAT(Read("a,flow rate\n\"1,234\",0.5\n")->inputs.values, ElementsAre(1234, 0.5));
  EXPECT_THAT(Read("a,flow rate\n1.234,5\n")->inputs.values, ElementsAre(1.234, 5));
  const std::string unsettled = "a;flow rate\n1,234;5\n";
  EXPECT_THAT(Read(unsettled)->inputs.errors, ElementsAre(Pair(0, HasSubstr("decimal"))));
  EXPECT_THAT(Read(unsettled, {.decimal = DecimalMark::kComma})->inputs.values,
              ElementsAre(1.234, 5));
  EXPECT_THAT(Refusal("x;y\n1.234;5\n"), HasSubstr("line 2: column \"x\" holds \"1.234\""));
}

TEST_F(Table, AListOrAVersionNeverOverturnsTheMark) {
  EXPECT_THAT(Refusal("x\tfloors\ty\n2,013\t1,2\t5\n", {.ignore = {"floors"}}),
              HasSubstr("decimal"));
  EXPECT_THAT(Refusal("x;v;y\n2.626;1.2;5\n", {.categorical = {"v"}}), HasSubstr("decimal"));
  EXPECT_THAT(Read("a;flow rate;v\n2.626;1;1.2\n")->inputs.errors,
              ElementsAre(Pair(0, HasSubstr("decimal"))));
  EXPECT_THAT(Read("a;flow rate;v\n2.626;0,5;1.2\n")->inputs.values, ElementsAre(2626, 0.5));
  EXPECT_THAT(Read("a;flow rate;v\n2.626;1;0,5\n")->inputs.values, ElementsAre(2626, 1));
}

TEST_F(Table, SaysWhichRowsItSkipped) {
  const std::string text = "id,a,flow rate\n1,1,2\n,,\n\n2,3,4\nTotal,4,6\n,,\n";
  const auto reader = RowReader::Open(Write(text), Schema(), {}).value();
  EXPECT_THAT(ReadAll(*reader)->inputs.values, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(reader->Notes(),
              ElementsAre("skipped 2 rows of empty cells", "skipped the row of totals on line 6"));
  EXPECT_THAT(Read("id,a,flow rate\nSum,1,2\nx,3,4\nSum,5,6\n")->inputs.values,
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Table, VariantsGiveTheSameRows) {
  for (const char* text : {
           "a,flow rate,y\n1.5,2,0\n-3,4,1\n",
           "\ufeffa,flow rate,y\r\n1.5,2,0\r\n-3,4,1",
           "a,flow rate,y\r1.5,2,0\r-3,4,1\r",
           "```\n# a,flow rate,y\n1.5,2,0\n-3,4,1\n```\n",
           "// pumps\n{\"a\":1.5,\"flow rate\":2,\"y\":0},\n{\"a\":-3,\"flow rate\":4,\"y\":1}",
           "sep=;\n\"a\";\"flow rate\";y\n1,5;2;0\n;;\n-3;4;1\n\n",
           "Pump 7, \"west\nExported,today\n\ny\t Flow_Rate\tA\n0\t2\t1.5\n1\t4\t-3\n",
           ",a,\"Flow\nRate\",y,\n,(m),[l/s],,\n0,1.5,2,0,\n# note\n1,-3,4,1,\n",
           "a|flowrate|y\n1.5|2|False\n-3|4|TRUE\n(2 rows)\n",
           "a|flowrate|y\n---|---|---\n1.5|2|0\na|flowrate|y\n-3|4|1\n",
           "{\"a\":1.5,\"flow rate\":2,\"y\":0}\n\n{\"y\":1,\"Flow Rate\":\"4\",\"a\":-3}\n",
           R"([{"a":1.5,"flow rate":2,"y":0,"n":"}\""},{"a":-3,"flow rate":4,"y":1}])",
           R"([
             {
               "a": 1.5, "flow rate": 2,
               "y": 0, "n": {"k": NaN}
             },
             {"a": -3, "flow rate": 4, "y": 1}
           ])",
       }) {
    const auto data = Read(text);
    ASSERT_TRUE(data.ok()) << text << data.status();
    EXPECT_THAT(data->inputs.errors, ElementsAre()) << text;
    EXPECT_THAT(data->inputs.values, ElementsAre(1.5, 2, -3, 4)) << text;
    EXPECT_THAT(data->targets.values, ElementsAre(0, 1)) << text;
  }
}

TEST_F(Table, ABadRowSparesTheOthers) {
  const auto data = Read("a,flow rate\n1,12 bar\n\"2,3\n4\n5,6,7\n,8\ninf,1\n\xe9,1\n\"9\",10\n");
  EXPECT_THAT(
      data->inputs.errors,
      ElementsAre(Pair(0, "line 2: column \"flow rate\" holds \"12 bar\", which is not a number"),
                  Pair(1, HasSubstr("line 3: a quote")), Pair(2, HasSubstr("1 cell where")),
                  Pair(3, HasSubstr("3 cells")), Pair(4, HasSubstr("allow_missing")),
                  Pair(5, HasSubstr("infinite")),
                  Pair(6, HasSubstr("line 8: the text is not UTF-8"))));
  EXPECT_THAT(data->inputs[7], ElementsAre(9, 10));
  EXPECT_EQ(data->targets.size(), 0);

  const auto json =
      Read("{\"a\":1,\n[1]\n{\"a\":1}\n{\"a\":1,\"a\":2}\n{\"a\":1,\"flow rate\":2}\n");
  EXPECT_THAT(json->inputs.errors,
              ElementsAre(Pair(0, HasSubstr("not valid")), Pair(1, HasSubstr("not a JSON object")),
                          Pair(2, HasSubstr("has no value")), Pair(3, HasSubstr("twice"))));
  EXPECT_THAT(json->inputs[4], ElementsAre(1, 2));
}

TEST_F(Table, RefusalsNameTheirCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {"x,y\n", "has no rows"},
           {"x,y\nm,kg\n1,2\n3,4\n", "delete the line if it holds units"},
           {"{'y': 1}\n", "line 1: the JSON is not valid"},
           {"1,2\n3,4\n", "has no header"},
           {"x,z\n1,2\n", "has no column \"y\"; it has \"x\" and \"z\""},
           {"x,x,y\n1,2,3\n", "more than one column"},
           {"y\n1\n2\n3\n", "no column left"},
           {"x,y\n1,a\n2,a\n", "two classes"},
           {std::string("\xff\xfex\0,\0y\0\n\0", 10), "is UTF-16"},
           {"caf\xe9,y\n1,2\n", "line 1: the text is not UTF-8"},
           {"x,y\n1,1\n2,2\noops,3\n", "line 4: column \"x\" holds \"oops\""},
           {"x,y\n1,1\n2,2\ninf,3\n", "line 4: column \"x\" is infinite"},
           {"x,y\n" + std::string(kMaxLineBytes + 1, '1'), "line 2: the line is longer"},
           {std::string(kMaxColumns, ',') + "y\n", "limit of 20000 columns"},
           {Column(30, [](int i) { return absl::StrCat("id-", i); }), "identifier"},
           {Column(30, [](int i) { return absl::StrCat("2024-01-", i); }),
            "line 2: column \"x\" holds \"2024-01-0\", which is not a date"},
           {Column(30, [](int i) { return absl::StrCat(i, " bar"); }), "units"},
           {Column(30, [](int i) { return i % 3 ? "gone" : absl::StrCat(i); }), "na_values"},
       }) {
    EXPECT_THAT(Refusal(text), HasSubstr(cause)) << text.substr(0, 80);
  }
  EXPECT_THAT(Refusal(Column(1001, [](int i) { return i; }), {.task = v1::TASK_CLASSIFICATION}),
              HasSubstr("limit of 1000 classes"));
}

TEST_F(Table, OneRefusalNamesEveryUnfitColumn) {
  std::string text = "price,colour,x,weight,y\n";
  for (int i = 0; i < 30; ++i) {
    absl::StrAppend(&text, i, " m,red,", i == 9 ? "oops" : "1", ",", i, " kg,", i, "\n");
  }
  EXPECT_THAT(Refusal(text),
              ::testing::ContainsRegex(R"("price" holds.*leave out "x" and "weight" as well)"));
}

TEST_F(Table, InfersTheSchema) {
  const auto data = Train(
      ",size,colour,code,batch,spare,y\n0,1.5,red,10,b,,3\n1,-999,None,9,a,,4.5\n"
      "2,2,red,007,b,,NA\n3,none,blue,007,b,,6\nTotal,3.5,,,,,13.5\n",
      {.categorical = {"code"},
       .allow_missing = {"Code"},
       .na_values = {"-999"},
       .group = "batch"});
  ASSERT_TRUE(data.ok()) << data.status();
  EXPECT_EQ(data->schema.task(), v1::TASK_REGRESSION);
  EXPECT_THAT(FeatureNames(data->schema), ElementsAre("size", "colour", "code"));
  const auto& features = data->schema.features();
  EXPECT_THAT(features[1].categories(), ElementsAre("None", "blue", "red"));
  EXPECT_THAT(features[2].categories(), ElementsAre("007", "9", "10"));
  EXPECT_TRUE(features[0].may_be_missing());
  EXPECT_FALSE(features[1].may_be_missing());
  EXPECT_TRUE(features[2].may_be_missing());
  EXPECT_THAT(data->inputs.values, ElementsAre(1.5, 2, 2, IsNan(), 0, 1, IsNan(), 1, 0));
  EXPECT_THAT(data->targets.values, ElementsAre(3, 4.5, 6));
  EXPECT_THAT(data->metadata.groups, ElementsAre(0, 1, 0));
  EXPECT_THAT(notes_, Contains("skipped 1 row without a target"));
  EXPECT_THAT(notes_, Contains(HasSubstr("totals on line 6")));
}

TEST_F(Table, MergesSpellingsOfACategoryUnlessToldNotTo) {
  const std::string text = "x,y\nNORTH,1\nNorth,2\nNorth.,3\nNorth,4\na,5\nA,6\na,7\n";
  EXPECT_THAT(Train(text)->schema.features(0).categories(), ElementsAre("A", "North", "a"));
  const std::string answers = "x,y\nYes,1\nNo,2\nno,3\nNO,4\nNo,5\nY,6\ny,7\nY,8\n";
  EXPECT_THAT(Train(answers)->schema.features(0).categories(), ElementsAre("No", "Y", "Yes"));
  EXPECT_THAT(Train(text)->inputs.values, ElementsAre(1, 1, 1, 1, 2, 0, 2));
  EXPECT_EQ(Train(text, {.categorical = {"x"}})->schema.features(0).categories_size(), 5);
}

TEST_F(Table, ChoosesTheTask) {
  const std::string two = "x,y\n1,1.0\n2,-1\n3,1\n";
  EXPECT_THAT(Train(two)->schema.classes(), ElementsAre("-1", "1"));
  EXPECT_THAT(Train(two)->targets.values, ElementsAre(1, 0, 1));
  EXPECT_EQ(Train(two, {.task = v1::TASK_REGRESSION})->schema.task(), v1::TASK_REGRESSION);
  EXPECT_THAT(Train("x,y\n1,10\n2,2\n3,1\n", {.task = v1::TASK_CLASSIFICATION})->schema.classes(),
              ElementsAre("1", "2", "10"));
  EXPECT_THAT(Refusal("x,y\n1,a\n2,b\n", {.task = v1::TASK_REGRESSION}),
              HasSubstr("needs numbers"));
}

TEST(FeatureParser, MatchesCategoriesExactlyAndThenLoosely) {
  v1::Feature feature;
  for (const char* category : {"3", "007", "Café", "a", "A", "dark red"}) {
    feature.add_categories(category);
  }
  const FeatureParser parser(feature, {});
  EXPECT_EQ(*parser.FromNumber(3), 0);
  EXPECT_EQ(*parser.FromText("3.0"), 0);
  EXPECT_EQ(*parser.FromNumber(7), 1);
  EXPECT_EQ(*parser.FromText("CAFE\u0301"), 2);
  EXPECT_EQ(*parser.FromText("A"), 4);
  EXPECT_EQ(*parser.FromText(" Dark  Red "), 5);
  EXPECT_EQ(*parser.FromText("green"), kUnseen);
  EXPECT_FALSE(parser.FromText("NA").ok());
}

TEST(FeatureParser, KnowsBooleansAndFloat32InTheirOtherForms) {
  v1::Feature words, codes;
  for (const char* category : {"False", "True"}) words.add_categories(category);
  for (const char* category : {"0", "0.1", "1", "16777217"}) codes.add_categories(category);
  v1::Schema schema;
  schema.add_na_values("-999.9");
  codes.set_may_be_missing(true);
  const FeatureParser word(words, schema), code(codes, schema);
  EXPECT_EQ(*word.FromNumber(1), 1);
  EXPECT_EQ(*word.FromText("0"), 0);
  EXPECT_EQ(*code.FromText("TRUE"), 2);
  EXPECT_EQ(*code.FromNumber(0.1F), 1);
  EXPECT_EQ(*code.FromNumber(16777216), kUnseen);
  EXPECT_THAT(*code.FromNumber(-999.9F), IsNan());
}

TEST(ColumnIndex, NeverGuesses) {
  EXPECT_THAT(*ColumnIndex({"t", "T"}).Find({"T", "t"}, "it"), ElementsAre(1, 0));
  EXPECT_TRUE(absl::IsNotFound(ColumnIndex({"t"}).Find({"T", "t"}, "it").status()));
  EXPECT_TRUE(absl::IsInvalidArgument(ColumnIndex({"AB", "Ab"}).Find({"ab"}, "it").status()));
  EXPECT_EQ(
      ColumnIndex({"flowrate", "pressure", "rpm"}).Find({"flow_rate"}, "it").status().message(),
      "it has no column \"flow_rate\"; it has \"flowrate\", \"pressure\" and \"rpm\"");
}

TEST_F(Table, ReadsEveryMemberOfAGzipFileAndNoticesACut) {
  for (const char* member : {"a,flow rate\n1,", "2\n3,4\n"}) {
    gzFile file = gzopen(path_.c_str(), "ab");
    gzputs(file, member);
    gzclose(file);
  }
  EXPECT_THAT(ReadDataset(path_, Schema())->inputs.values, ElementsAre(1, 2, 3, 4));
  std::filesystem::resize_file(path_, std::filesystem::file_size(path_) - 3);
  EXPECT_THAT(std::string(ReadDataset(path_, Schema()).status().message()), HasSubstr("cut short"));
}

TEST_F(Table, HandsOverEachRowOfASlowPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const auto send = [&](std::string_view text) {
    ASSERT_EQ(write(ends[1], text.data(), text.size()), text.size());
  };
  send("\"a\";flow rate;note\r\n1;2;x\r\n\r\n3;4;\"two\r");
  const auto reader = RowReader::Open(absl::StrCat("/dev/fd/", ends[0]), Schema(), {.live = true});
  ASSERT_TRUE(reader.ok()) << reader.status();
  Batch first, second;
  ASSERT_TRUE((*reader)->Read(100, first).ok());
  EXPECT_THAT(first.inputs.values, ElementsAre(1, 2));
  send("\nlines\"\r\n");
  ASSERT_TRUE((*reader)->Read(100, second).ok());
  EXPECT_THAT(second.inputs.values, ElementsAre(3, 4));
  EXPECT_THAT(second.lines, ElementsAre(4));
  for (const int end : ends) close(end);
}

TEST(TableWriter, KeepsFormulasAsTextAndRenamesTakenColumns) {
  const std::vector<OutputColumn> columns = {{"mean", OutputColumn::Kind::kNumber, {-1.5}},
                                             {"is_ood", OutputColumn::Kind::kFlag, {kMissing}},
                                             {"label", OutputColumn::Kind::kText, {}, {"@a,\"b"}}};
  const std::vector<std::string> names = {"mean", "input_mean", "=x"};
  Cells kept;
  kept.Add("-1.5");
  kept.Add("-2+3");
  kept.Add("7", true);
  const TableWriter csv(OutputFormat::kCsv, names, columns);
  std::string text = csv.header();
  csv.AppendRow(kept, columns, 0, text);
  EXPECT_EQ(text,
            "input_mean_2,input_mean,'=x,mean,is_ood,label\n-1.5,'-2+3,7,-1.5,,\"'@a,\"\"b\"\n");
  text.clear();
  TableWriter(OutputFormat::kJsonLines, names, columns).AppendRow(kept, columns, 0, text);
  EXPECT_EQ(text, R"({"input_mean_2":"-1.5","input_mean":"-2+3","=x":7,"mean":-1.5,"is_ood":null,)"
                  R"("label":"@a,\"b"})"
                  "\n");
}

// Random numbers and awkward text, saved in a random dialect, read back exactly.
TEST_F(Table, AnyDialectReadsBack) {
  std::mt19937 random(1);
  const auto pick = [&](std::vector<std::string> choices) {
    return choices[random() % choices.size()];
  };
  for (int trial = 0; trial < 300; ++trial) {
    const std::string separator = pick({",", ";", "\t", "|"}), end = pick({"\n", "\r\n", "\r"});
    const std::string mark = pick({".", ","}), needs_quotes = separator + "\"\n";
    const bool quote_all = random() % 3 == 0;
    std::array<size_t, 4> order = {0, 1, 2, 3};
    std::shuffle(order.begin(), order.end(), random);
    std::string text = pick({"", "\ufeff"});
    text += absl::StrReplaceAll(pick({"", "Readings\n", "\nFrom, to\n\n"}), {{"\n", end}});
    const auto add = [&](const std::array<std::string, 4>& row) {
      for (const size_t i : order) {
        text += quote_all || row[i].find_first_of(needs_quotes) != std::string::npos
                    ? "\"" + absl::StrReplaceAll(row[i], {{"\"", "\"\""}, {"\n", end}}) + "\""
                    : row[i];
        text += i == order.back() ? end + pick({"", "", end}) : separator;
      }
    };
    add({pick({"a", "A", " a "}), pick({"flow rate", "FLOW_RATE"}), "y", "note"});
    std::vector<double> values;
    std::vector<std::string> notes;
    for (size_t rows = trial % 50 == 0 ? 3000 : 1 + random() % 20; rows > 0; --rows) {
      std::array<std::string, 4> row = {"", "", "1", "n"};
      for (int i = 0; i < 2; ++i) {
        values.push_back(
            std::ldexp(std::normal_distribution()(random), static_cast<int>(random() % 80) - 40));
        row[i] = absl::StrReplaceAll(FormatNumber(values.back()), {{".", mark}});
      }
      for (int i = 0; i < 4; ++i) row[3] += pick({"x", "é", "\"", ",", ";", "\n", "\t", " "});
      notes.push_back(row[3] += "n");
      add(row);
    }
    SCOPED_TRACE(text.substr(0, 400));
    const auto reader = RowReader::Open(Write(text), Schema(), {.keep = {"note"}});
    ASSERT_TRUE(reader.ok()) << reader.status();
    const Batch batch = ReadAll(**reader).value();
    ASSERT_EQ(batch.inputs.values, values);
    for (size_t row = 0; row < notes.size(); ++row) ASSERT_EQ(batch.kept[row], notes[row]);
    const auto trained = Train(text, {.features = {"a", "flow rate"}});
    ASSERT_TRUE(trained.ok()) << trained.status();
    ASSERT_EQ(trained->inputs.values, values);
  }
}

// Whatever befalls one line, the rows around it keep their values.
TEST_F(Table, DamageStaysInItsLine) {
  std::mt19937 random(2);
  const std::string junk("\",;{}[]\\e-. \xff\0", 14);
  for (int trial = 0; trial < 1000; ++trial) {
    const bool json = trial % 2 == 0;
    const auto row = [&](int a) {
      return json ? absl::StrCat("{\"a\":", a, ",\"flow rate\":0.5}") : absl::StrCat(a, ",\"0.5\"");
    };
    std::string damaged = row(2);
    for (int i = 0; i < 3; ++i) damaged[random() % damaged.size()] = junk[random() % junk.size()];
    const auto data = Read(
        absl::StrJoin({std::string(json ? "" : "a,flow rate"), row(1), damaged, row(3)}, "\n"));
    ASSERT_TRUE(data.ok()) << damaged;
    ASSERT_EQ(data->inputs.size(), 3) << damaged;
    ASSERT_THAT(data->inputs[0], ElementsAre(1, 0.5)) << damaged;
    ASSERT_THAT(data->inputs[2], ElementsAre(3, 0.5)) << damaged;
  }
}

}  // namespace
}  // namespace farpoint
