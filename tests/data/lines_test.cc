// Each line of a table is used, answered, given an error or reported as skipped, and no number
// changes its meaning part-way through a file.
#include <zlib.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "data/read/line_reader.h"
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

std::string Repeat(const std::string& text, int count) {
  return absl::StrJoin(std::vector(count, text), "");
}

class Lines : public Table {
 protected:
  ~Lines() override { std::filesystem::remove(other_); }

  // Reads as predict does, and keeps the notes.
  Batch Answer(const std::string& text, const v1::Schema& schema = Schema(),
               ReadOptions options = {}) {
    options.live = true;
    const auto reader = RowReader::Open(Write(text), schema, options).value();
    Batch batch = ReadAll(*reader).value();
    notes_ = reader->Notes();
    return batch;
  }

  // The same from a pipe that gives a line at a time. Each after the header must be a row.
  static Rows AnswerSlowly(const std::vector<std::string>& lines, const v1::Schema& schema) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    const auto send = [&](const std::string& line) {
      EXPECT_EQ(write(ends[1], line.data(), line.size()), line.size());
    };
    send(lines[0] + lines[1]);
    const auto reader = RowReader::Open(absl::StrCat("/dev/fd/", ends[0]), schema, {.live = true});
    Batch batch;
    for (size_t i = 1; i < lines.size(); ++i) {
      EXPECT_TRUE((*reader)->Read(i, batch).ok());
      if (i + 1 < lines.size()) send(lines[i + 1]);
    }
    for (const int end : ends) close(end);
    return batch.inputs;
  }

  std::string other_ = path_ + ".more";
};

TEST_F(Lines, ALaterHeaderIsFollowedAndLosesNoRow) {
  const std::string log = "a,y\n" + Repeat("1,2\n", 90) + "a,b,y\n" + Repeat("3,4,5\n", 30);
  const auto data = Train(log, {.task = v1::TASK_REGRESSION});
  ASSERT_EQ(data->inputs.size(), 120);
  EXPECT_THAT(data->targets[119], ElementsAre(5));
  EXPECT_THAT(notes_, Contains(HasSubstr("left out \"b\"")));
  EXPECT_EQ(ReadTrainingTable(path_, {}, notes_)->inputs.size(), 120);

  EXPECT_THAT(std::string{Read("a\n1\n1\na,flow rate\n1,1\n").status().message()},
              HasSubstr("no column \"flow rate\""));
  EXPECT_THAT(Answer("a,flow rate\n1,2\nFlow Rate,a\n4,3\n").inputs.values,
              ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(Answer("a,flow rate,c\n1,2,0\nflow rate,a,d\n4,3,0\n").inputs.errors,
              ElementsAre(Pair(1, HasSubstr("line 3 lacks the column \"c\""))));
}

TEST_F(Lines, ARowNeverBecomesTheHeader) {
  const auto data = Train("spam,0,1,2\nham,1,2,3\nspam,0.52,0.65,1e-05\nspam,1,2,NA\nspam,1,0,1\n",
                          {.targets = {"spam"}});
  EXPECT_THAT(FeatureNames(data->schema), ElementsAre("0", "1", "2"));
  EXPECT_EQ(data->inputs.size(), 4);
  EXPECT_EQ(ReadTrainingTable(Write("0,1\n0.5,2\n1,3\n"), {}, notes_)->inputs.size(), 2);
  EXPECT_EQ(ReadTrainingTable(Write("a\tb\n1\tx,y,z\n2\tx\n3\tx\n"), {}, notes_)->inputs.size(), 3);
}

TEST_F(Lines, ACommentIsTheHeaderOnlyAboveRows) {
  EXPECT_THAT(FeatureNames(ReadTrainingTable(Write("# by x, v2\na,b\n1,2\n"), {}, notes_)->schema),
              ElementsAre("a", "b"));
  EXPECT_EQ(ReadTrainingTable(Write("# a,b\n1,x\n2,y\n"), {}, notes_)->inputs.size(), 2);
}

TEST_F(Lines, AMissingHeaderIsSaidToBe) {
  const std::string text = "A11,6,A34,1169,1\nA12,48,A32,5951,2\n";
  EXPECT_THAT(Refusal(text, {.targets = {"class"}}), HasSubstr("has no header, it seems"));
  EXPECT_THAT(std::string{ReadTrainingTable(path_, {}, notes_).status().message()},
              HasSubstr("has no header"));
}

TEST_F(Lines, ADamagedRowIsAnErrorRow) {
  EXPECT_THAT(Answer("a,flow rate\n1,1\n---,---\n0,0\n").inputs.errors,
              ElementsAre(Pair(1, HasSubstr("only dashes"))));
  EXPECT_THAT(Answer("t,a,flow rate\n#101,1,1\n#102,1\n#103\n").inputs.errors,
              ElementsAre(Pair(1, HasSubstr("2 cells")), Pair(2, HasSubstr("1 cell"))));
  EXPECT_THAT(Answer("a,flow rate,note\n1,2,\n1,100,9,\n1,2,x\n").inputs.errors,
              ElementsAre(Pair(1, HasSubstr("4 cells"))));
  EXPECT_THAT(Answer("a,flow rate\n1,2,\n3,4,\n").inputs.errors, ElementsAre());
  v1::Schema one;
  one.add_features()->set_name("a");
  EXPECT_THAT(Answer("a\n1\n\"\"\n2\n", one).inputs.errors,
              ElementsAre(Pair(1, HasSubstr("no value"))));
}

TEST_F(Lines, TwoStrayQuotesSwallowNoRows) {
  const Batch batch = Answer("a,note,flow rate\n1,\"big,2\n" + Repeat("3,ok,4\n", 37) +
                             "5,12\",6\n7,\"two\nlines, or, three\",8\n");
  EXPECT_THAT(batch.inputs.errors, ElementsAre(Pair(0, HasSubstr("line 2: a quote"))));
  ASSERT_EQ(batch.inputs.size(), 40);
  EXPECT_THAT(batch.inputs[38], ElementsAre(5, 6));
  EXPECT_THAT(batch.inputs[39], ElementsAre(7, 8));
  EXPECT_THAT(Refusal("a,b,y\nu,\"v,yes\nu,v\",no\n"), HasSubstr("line 2: a quote"));
}

TEST_F(Lines, KeptCellsReadBackTheSame) {
  v1::Schema schema = Schema();
  v1::Feature& sign = *schema.add_features();
  sign.set_name("sign");
  for (const char* category : {"+ve", "'+ve", "# 1", "1234", "=a;b"}) sign.add_categories(category);
  using enum ReadOptions::KeptNumbers;
  for (const char* text : {"sign;a;flow rate\n+ve;0,5;1\n''+ve;1.234;2\n\"# "
                           "1\";1,234;3\n1.234;1.234,5 €;4\n\"=a;b\";-2;5\n",
                           "sign,a,flow rate\n+ve,0.5,1\n'+ve,\"1,234\",2\n\"# "
                           "1\",1.234,3\n\"1,234\",\"$1,234\",4\n"}) {
    for (const auto style : {kWithPoint, kAsInFirstFile}) {
      for (int mark = 0; mark < 3; ++mark) {
        schema.set_decimal_mark(static_cast<v1::DecimalMark>(mark));
        const auto reader =
            RowReader::Open(Write(text), schema, {.keep_all = true, .kept_numbers = style}).value();
        const Batch batch = ReadAll(*reader).value();
        ASSERT_THAT(batch.inputs.errors, ElementsAre());
        const TableWriter writer(OutputFormat::kCsv, reader->kept_columns(), {},
                                 style == kWithPoint ? ',' : reader->separator());
        for (size_t row = 0; row < batch.inputs.size(); ++row) {  // Alone, with no other evidence.
          std::string written = writer.header();
          writer.AppendRow(batch.kept, {}, row, written);
          EXPECT_THAT(written, ::testing::Not(::testing::ContainsRegex("\n\"?[+=]")));
          EXPECT_THAT(Answer(written, schema).inputs.values,
                      ::testing::ElementsAreArray(batch.inputs[row]))
              << written;
        }
      }
    }
  }
}

TEST_F(Lines, AHashBeginsACommentOnlyBeforeASpace) {
  const auto data = Train("city,y\nRome,1\n# Oslo,2\n#Paris,3\n#end\n");
  EXPECT_THAT(data->schema.features(0).categories(), ElementsAre("#Paris", "Rome"));
  EXPECT_THAT(notes_, Contains("skipped 2 comments (the first is line 3)"));
  EXPECT_THAT(notes_, Contains(HasSubstr("read 1 line beginning with # as data (line 4)")));
}

TEST_F(Lines, ALongLineIsOneErrorRow) {
  const std::string huge(3 * kMaxLineBytes, '7');
  for (const std::string& text :
       {"a,flow rate\n1,2\n" + huge + "\r\n3,4\n",
        "\n{\"a\":1,\"flow rate\":2}\n" + huge + "\n{\"a\":3,\"flow rate\":4}"}) {
    const Batch batch = Answer(text);
    EXPECT_THAT(batch.inputs.values, ElementsAre(1, 2, IsNan(), IsNan(), 3, 4));
    EXPECT_THAT(batch.inputs.errors, ElementsAre(Pair(1, HasSubstr("line 3: the line is longer"))));
    EXPECT_THAT(batch.lines, ElementsAre(2, 3, 4));
  }
}

TEST_F(Lines, ACutJsonArrayIsAnError) {
  for (const char* end : {"", ",", ",\n"}) {
    EXPECT_THAT(
        std::string{Read(absl::StrCat(R"([{"a":1,"flow rate":2})", end)).status().message()},
        HasSubstr("cut short"));
  }
}

TEST_F(Lines, RowNamesOfRAreRead) {
  EXPECT_THAT(Answer("\"a\",\"flow rate\"\n\"7\",1,2\n\"8\",3,4\n").inputs.values,
              ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(Answer("a,flow rate\n1,5,2\n").inputs.errors,
              ElementsAre(Pair(0, HasSubstr("3 cells"))));
}

TEST_F(Lines, SpacesInQuotesAreKept) {
  const Batch batch =
      Answer("a,flow rate,k\n\" 1 \",2,\" a \"\n1,2, b \n", Schema(), {.keep = {"k"}});
  EXPECT_THAT(batch.inputs.values, ElementsAre(1, 2, 1, 2));
  EXPECT_EQ(batch.kept[0], " a ");
  EXPECT_EQ(batch.kept[1], "b");
}

TEST_F(Lines, GzipMayBePaddedWithZeros) {
  gzFile file = gzopen(path_.c_str(), "wb");
  gzputs(file, "a,flow rate\n1,2\n");
  gzclose(file);
  std::filesystem::resize_file(path_, 200'000);
  EXPECT_THAT(ReadDataset(path_, Schema())->inputs.values, ElementsAre(1, 2));
}

TEST_F(Lines, OtherFormatsAreNamed) {
  for (const auto& [start, name] : std::vector<std::pair<std::string, std::string>>{
           {"PAR1\x15\x04", "Parquet"},
           {"PK\x03\x04", ".xlsx"},
           {"\ufeff <TABLE>\n<tr><td>x,y</td></tr>\n1,2\n", "is HTML"},
           {R"({"x":{"0":1,"1":2},"y":{"0":3,"1":4}})", "orient=\"records\""},
           {R"({"x":[)" + Repeat("1,", 30000) + "1]}", "orient=\"records\""},
           {std::string(257, '\0') + "ustar", "tar -xf"},
           {"\xfd\x37zXZ", "xz -dc"},
           {"\x28\xb5\x2f\xfd", "zstd -dc"},
           {"\x80\x04\x95", "pickle"}}) {
    EXPECT_THAT(Refusal(start), HasSubstr(name));
  }
  EXPECT_TRUE(Train("PAR1,y\n1,2\n").ok());
  EXPECT_TRUE(Train("<TICKER>,y\n1,2\n").ok());
}

TEST_F(Lines, SeveralFilesAreMatchedByName) {
  std::ofstream(other_) << R"({"Y": 7, "z": 0, "Flow Rate": "b", "a": 6})"
                        << "\n";
  const Paths both = std::vector{Write("a;flow rate;y\n1,5;a;2\n3;b;\n3;b;4\n"), other_};
  const auto data = ReadTrainingTable(both, {.targets = {"y"}}, notes_, &report_);
  ASSERT_TRUE(data.ok()) << data.status();
  EXPECT_THAT(data->inputs.values, ElementsAre(1.5, 0, 3, 1, 6, 1));
  EXPECT_THAT(data->targets.values, ElementsAre(2, 4, 7));
  EXPECT_EQ(report_.origins.Place(1), path_ + ", line 4");
  EXPECT_EQ(report_.origins.Place(2), other_ + ", line 1");
  EXPECT_EQ(report_.origins.rows[2].number, 4);
  EXPECT_THAT(notes_, Contains(HasSubstr("left out \"z\"")));
  EXPECT_THAT(ReadDataset(both, data->schema)->targets.values, ElementsAre(2, IsNan(), 4, 7));

  std::ofstream(other_) << "flow rate,a\na,oops\n";
  EXPECT_THAT(ReadDataset(both, data->schema)->inputs.errors,
              ElementsAre(Pair(3, HasSubstr(other_ + ", line 2"))));
  EXPECT_THAT(std::string{ReadTrainingTable(both, {.targets = {"y"}}, notes_).status().message()},
              HasSubstr(other_ + " has no column \"y\""));
}

TEST_F(Lines, ALateMarkIsAnError) {
  const std::string text =
      "a\tflow rate\ty\n" + Repeat("2.729\t1\t1\n", 1200) + "2,5\t1\t2\n2.729\t1\t3\n";
  const Batch batch = Answer(text);
  EXPECT_THAT(batch.inputs.errors, ElementsAre(Pair(1200, HasSubstr("decimal"))));
  EXPECT_EQ(batch.inputs[1201][0], 2.729);
  EXPECT_THAT(Refusal(text), HasSubstr("line 1202"));
  EXPECT_EQ(Train(text, {.decimal = DecimalMark::kComma})->inputs.values[0], 2729);
}

TEST_F(Lines, TheModelRemembersItsMark) {
  const v1::Schema comma =
      Train("a;b;y\n1.234;1;1\n2;1;2\n3;1;4\n", {.decimal = DecimalMark::kComma})->schema;
  EXPECT_THAT(Answer("a\tb\n5.234\t1\n", comma).inputs.values, ElementsAre(5234, 1));
  EXPECT_THAT(Answer("a;b\n5.234;1\n", comma).inputs.values, ElementsAre(5234, 1));
  EXPECT_THAT(Answer("a;b\n5.234;0.5\n", comma).inputs.values, ElementsAre(5.234, 0.5));
  EXPECT_THAT(Answer("a,b\n5.234,1\n", comma).inputs.errors,
              ElementsAre(Pair(0, HasSubstr("decimal"))));
  // Ordinary CSV says nothing of a later file with semicolons.
  const v1::Schema plain = Train("a,b,y\n0.5,1,1\n")->schema;
  EXPECT_THAT(Answer("a;b\n5.234;1\n", plain).inputs.errors,
              ElementsAre(Pair(0, HasSubstr("decimal"))));
}

// Random mixtures of rows, damage and decoration. Sound rows must come back with their values, and
// every other line must be an error row or be counted in a note.
TEST_F(Lines, EveryLineIsAccountedFor) {
  std::mt19937 random(5);
  const std::vector<std::string> odd = {
      "---,---,---", "-----",   "#102,1",      "#102",      "# a remark, with commas, two",
      "#end",        "// x",    ",,",          "\"\",,",    "(3 rows)",
      "1,2",         "1,2,3,4", "(m),(s),[k]", "Total,x,y", "```",
      "\xff",        "x,y,z"};
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::string> lines(random() % 3, "Pump 7");
    std::map<size_t, double> sound;
    bool swapped = false;
    lines.emplace_back("tag,a,flow rate");
    for (int rows = 1 + random() % 30; rows > 0 || sound.empty(); --rows) {
      const unsigned kind = random() % 10;
      if (kind == 0) {
        swapped = random() % 2;
        lines.emplace_back(swapped ? "tag,flow rate,a" : "tag,a,flow rate");
      } else if (kind < 4) {
        lines.push_back(odd[random() % odd.size()]);
      } else {
        const double a = random() % 1000;
        lines.push_back(
            absl::StrCat(kind == 4 ? "#7," : "t,", swapped ? -a : a, ",", swapped ? a : -a));
        sound[lines.size()] = a;
      }
    }
    const std::string text = absl::StrJoin(lines, trial % 2 ? "\n" : "\r\n\r\n");
    SCOPED_TRACE(text);
    const auto skipped = [&] {
      size_t total = 0;
      for (const std::string& note : notes_) {
        const std::vector<std::string> words = absl::StrSplit(note, ' ');
        if (size_t count = 1; words[0] == "skipped")
          total += absl::SimpleAtoi(words[1], &count) ? count : 1;
      }
      return total;
    };

    const Batch batch = Answer(text);
    ASSERT_EQ(1 + batch.inputs.size() + skipped(), lines.size());
    std::map<size_t, double> answered;
    for (size_t row = 0; row < batch.inputs.size(); ++row) {
      if (batch.inputs.errors.contains(row)) continue;
      ASSERT_EQ(batch.inputs[row][1], -batch.inputs[row][0]);
      answered[trial % 2 ? batch.lines[row] : (batch.lines[row] + 1) / 2] = batch.inputs[row][0];
    }
    ASSERT_EQ(answered, sound);

    notes_.clear();
    const auto trained = ReadTrainingTable(
        path_, {.features = {"a", "flow rate"}, .categorical = {"a", "flow rate"}}, notes_);
    if (trained.ok()) {
      ASSERT_EQ(1 + trained->inputs.size() + skipped(), lines.size());
    }
  }
}

// Doubtful numbers, with evidence for either mark early, late or never, from a file and a pipe.
TEST_F(Lines, NoNumberChangesItsMeaning) {
  std::mt19937 random(6);
  for (int trial = 0; trial < 300; ++trial) {
    const char* separator = std::array{"\t", ";", ",", "|"}[random() % 4];
    v1::Schema schema = Schema();
    schema.set_decimal_mark(static_cast<v1::DecimalMark>(random() % 3));
    const size_t rows = trial % 10 == 0 ? 1100 : 12, quiet = random() % 2 ? rows - 8 : 0;
    std::vector<std::string> lines = {absl::StrCat("a", separator, "flow rate\n")}, cells;
    for (size_t row = 0; row < rows; ++row) {
      const std::array choices = {"2.729", "7", "2,729", "2.729", "2.5", "2,5", "1.234.567"};
      cells.emplace_back(choices[random() % (row < quiet ? 2 : choices.size())]);
      lines.push_back(absl::StrCat("\"", cells.back(), "\"", separator, "1\n"));
    }
    const std::string text = absl::StrJoin(lines, "");
    for (const Rows& read : {Answer(text, schema).inputs, AnswerSlowly(lines, schema)}) {
      ASSERT_EQ(read.size(), rows);
      std::set<bool> points;  // For each doubtful number, whether a point was its decimal mark.
      for (size_t row = 0; row < rows; ++row) {
        if (read.errors.contains(row) || !cells[row].ends_with("729")) continue;
        points.insert((cells[row] == "2.729") == (read[row][0] == 2.729));
      }
      ASSERT_LE(points.size(), 1) << text;
    }
  }
}

}  // namespace
}  // namespace farpoint
