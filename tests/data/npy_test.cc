#include "data/table/feature_parser.h"
#include "tests/data/table_fixture.h"

namespace farpoint {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pair;

std::string Array(const std::string& type, const std::string& shape, const std::string& bytes,
                  const char* fortran = "False") {
  const std::string header = absl::StrCat("{'descr': '", type, "', 'fortran_order': ", fortran,
                                          ", 'shape': (", shape, "), }\n");
  return "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header + bytes;
}

class Npy : public Table {
 protected:
  ~Npy() override { std::filesystem::remove(labels_); }

  absl::StatusOr<Dataset> Guard(const std::string& bytes, const ColumnOptions& options = {}) {
    return ReadTrainingTable(Write(bytes), options, notes_);
  }
  absl::StatusOr<Dataset> Labelled(const std::string& labels) {
    std::ofstream(labels_, std::ios::binary) << labels;
    return Guard(Array("|u1", "6, 1", "abcdef"), {.labels = labels_});
  }

  std::string labels_ = path_ + ".npy";
};

// tests/e2e/test_tables.py reads every type and layout as NumPy itself writes them.
TEST_F(Npy, ReadsEitherOrderAndEndianness) {
  const auto rows = Guard(Array("<i2", "2, 2", "\x01\0\xfe\xff\0\x01\x04\0"s));
  EXPECT_THAT(FeatureNames(rows->schema), ElementsAre("x0", "x1"));
  EXPECT_THAT(rows->inputs.values, ElementsAre(1, -2, 256, 4));
  EXPECT_THAT(Guard(Array(">f2", "2, 2", "\x3c\0\xc1\0\0\x01\x7e\0"s, "True"))->inputs.values,
              ElementsAre(1, 0x1p-24, -2.5, IsNan()));
}

TEST_F(Npy, LabelsAreClassesIfTheyCountAndRepeat) {
  EXPECT_THAT(Labelled(Array("|u1", "6,", "\0\1\2\2\1\0"s))->schema.classes(),
              ElementsAre("0", "1", "2"));
  EXPECT_THAT(Labelled(Array("<U1", "6,", "a\0\0\0\xe9\0\0\0a\0\0\0a\0\0\0a\0\0\0a\0\0\0"s))
                  ->schema.classes(),
              ElementsAre("a", "é"));
  const auto amounts = Labelled(Array("|u1", "6,", "\5\7\11\11\7\5"));
  EXPECT_EQ(amounts->schema.task(), v1::TASK_REGRESSION);
  EXPECT_THAT(ReadDataset(path_, amounts->schema, {.labels = labels_})->targets.values,
              ElementsAre(5, 7, 9, 9, 7, 5));
  EXPECT_THAT(std::string{Labelled(Array("|u1", "2,", "ab")).status().message()},
              HasSubstr("only 2 labels"));
  EXPECT_THAT(std::string{Labelled(Array("|u1", "7,", "abcdefg")).status().message()},
              HasSubstr("more labels"));
}

TEST_F(Npy, AnEmbeddingMustHaveTheModelsWidth) {
  const v1::Schema schema = Guard(Array("|u1", "2, 2", "abcd"), {.embedding = true})->schema;
  EXPECT_THAT(ReadDataset(Write(Array("|u1", "2,", "ab")), schema)->inputs.values,
              ElementsAre(97, 98));
  EXPECT_THAT(
      std::string{ReadDataset(Write(Array("|u1", "1, 3", "abc")), schema).status().message()},
      HasSubstr("has 3 columns, but the model takes 2"));
  EXPECT_THAT(ReadDataset(Write(Array(">f2", "1, 2", "\x7c\0\0\0"s)), schema)->inputs.errors,
              ElementsAre(Pair(0, "row 1: column \"x0\" is infinite")));
}

TEST_F(Npy, RefusalsNameTheirCause) {
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {Array("|O", "2,", "\x80\x04"), "pickled"},
           {Array("<c16", "1,", ""), "of type \"<c16\""},
           {Array("<f4", "2, 2", "abcdefghi"), "cut short"},
           {Array("|u1", "1, 1", "ab"), "goes on after"},
           {Array("|u1", "1, 1, 1", "a"), "3 dimensions"},
           {Array("|u1", "", "a"), "0 dimensions"},
           {Array("|u1", "1, 4097", ""), "the limit is from 1 to 4096"},
           {Array("|u1", "1, 0", ""), "0 columns"},
           {Array("|u1", "0, 1", ""), "has no rows"},
           {Array("<f8", "18446744073709551615, 8", "", "True"), "past the limit"},
           {Array("|u1", "-1, 1", "a"), "damaged header"},
           {Array("|u1", "1, 1", "a", "Maybe"), "damaged header"},
           {"\x93NUMPY\x02\0\xff\xff\xff\xff"s, "damaged header"},
           {"\x93NUMPY\x09\0"s, "unknown version"}}) {
    EXPECT_THAT(std::string{Guard(bytes).status().message()}, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace farpoint
