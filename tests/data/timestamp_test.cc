#include "data/table/timestamp.h"

#include <random>

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "data/table/feature_parser.h"
#include "tests/data/table_fixture.h"

namespace farpoint {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pair;

// From `date -u -d 2024-01-31 +%s`.
constexpr double kDay = 1706659200, kAfternoon = kDay + 13 * 3600 + 5 * 60;

std::optional<double> Seconds(const std::string& text, v1::DateOrder order = {}) {
  const std::optional<Timestamp> time = ParseTimestamp(text);
  return time ? time->Seconds(order) : std::nullopt;
}

TEST(Timestamp, ReadsTheUsualSpellings) {
  for (const char* text : {"2024-01-31", "2024/1/31", "2024.01.31", "20240131", "31.01.2024",
                           "1/31/2024", "31-Jan-2024", "31-JAN-24", "31 January 2024", "31JAN2024",
                           "Jan 31, 2024", "Wednesday, January 31st, 2024", "Jan. 31, 2024",
                           "2024-Jan-31", "2024年1月31日", "2024-01-30T24:00", "31. 1. 2024"}) {
    EXPECT_EQ(Seconds(text), kDay) << text;
  }
  for (const char* text : {"2024-01-31T13:05:00Z",
                           "2024-01-31 13:05",
                           "2024-01-31 14:05:00+01",
                           "2024-01-31T18:35:00.000+05:30",
                           "2024-01-31 08:05:00 -0500",
                           "20240131T130500",
                           "20240131-13:05:00",
                           "20240131_130500",
                           "2024-01-31_13-05-00",
                           "1/31/2024 1:05 PM",
                           "1/31/2024, 1:05:00\u202fPM",
                           "31.01.2024 13:05:00",
                           "Wed, 31 Jan 2024 13:05:00 GMT",
                           "Wed Jan 31 13:05:00 2024",
                           "Wed Jan 31 08:05:00 EST 2024",
                           "[31/Jan/2024:13:05:00 +0000]",
                           "31JAN2024:13:05:00",
                           "31-JAN-24 01.05.00.000000 PM",
                           "2024:01:31 13:05:00",
                           "2024-01-31 13:05:00 +0000 UTC",
                           "2024-01-31T14:05+01:00[Europe/Paris]",
                           "Wed Jan 31 2024 14:05:00 GMT+0100 (Central European Time)",
                           "2024-01-31 13:05:00,000",
                           "January 31, 2024 at 1:05 pm",
                           "2024-01-31-13.05.00.000000",
                           "2024-01-31T13:05:00.0000000"}) {
    EXPECT_EQ(Seconds(text), kAfternoon) << text;
  }
  EXPECT_EQ(Seconds("2024-01-31 12:00:00.25 AM"), kDay + 0.25);
  EXPECT_EQ(Seconds("2024-01"), kDay - 30 * 86400);
  EXPECT_EQ(Seconds("Jan 2024"), kDay - 30 * 86400);
  EXPECT_EQ(Seconds("13:05"), kAfternoon - kDay);
}

TEST(Timestamp, RefusesWhatIsNone) {
  for (const char* text : {"",
                           "May",
                           "Mon",
                           "2023-02-29",
                           "2024-13-01",
                           "2024-01-31 25:00",
                           "2024-01-31 13:60",
                           "1.2.3",
                           "10.1.12.15",
                           "555-12-3456",
                           "7590-VHVEG",
                           "2024-01-31x",
                           "2024-0042",
                           "20240131-0042",
                           "12",
                           "1/31/2024 13:05 PM",
                           "2024-01-31 13:05 IST",
                           "31/31/2024",
                           "10-20",

                           "Jan 31"}) {
    EXPECT_FALSE(ParseTimestamp(text)) << text;
  }
}

TEST(Timestamp, AgreesWithAbseil) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 2000; ++trial) {
    const int64_t seconds = random() % 3'000'000'000 + 86400;
    const int offset = (static_cast<int>(random() % 105) - 48) * 900;
    for (const auto& [format, order] : std::vector<std::pair<std::string, v1::DateOrder>>{
             {"%Y-%m-%dT%H:%M:%S%Ez", {}},
             {"%a, %d %b %Y %H:%M:%S %z", {}},
             {"%m/%d/%y %I:%M:%S %p %z", v1::DATE_ORDER_MONTH_FIRST},
             {"%d.%m.%Y %H:%M:%S%z", v1::DATE_ORDER_DAY_FIRST},
             {"%y-%m-%d %H:%M:%S %Ez", v1::DATE_ORDER_YEAR_FIRST}}) {
      const std::string text =
          absl::FormatTime(format, absl::FromUnixSeconds(seconds), absl::FixedTimeZone(offset));
      ASSERT_EQ(Seconds(text, order), seconds) << text;
      ASSERT_EQ(ParseTimestamp(text)->utc_offset, offset) << text;
    }
  }
}

class Dates : public Table {
 protected:
  // One row for each of `days` days from 31 January 2024.
  static std::string Daily(const std::string& format, int days = 100) {
    return Column(days, [&](int i) {
      return absl::FormatTime(format, absl::FromUnixSeconds(kDay + 86400 * i), absl::UTCTimeZone());
    });
  }
};

TEST_F(Dates, TheDataSettlesTheOrder) {
  for (const auto& [format, order] : std::vector<std::pair<std::string, v1::DateOrder>>{
           {"%Y-%m-%d", {}},
           {"%Y%m%dT000000", {}},
           {"%Y%m%d", {}},
           {"%s", {}},
           {"%s000", {}},
           {"%s000000000", {}},
           {"%d/%m/%Y", v1::DATE_ORDER_DAY_FIRST},
           {"%d.%m.%y", v1::DATE_ORDER_DAY_FIRST},
           {"%m/%d/%y", v1::DATE_ORDER_MONTH_FIRST},
           {"%y-%m-%d", v1::DATE_ORDER_YEAR_FIRST}}) {
    const auto data = Train(Daily(format));
    ASSERT_TRUE(data.ok()) << format << data.status();
    EXPECT_EQ(data->schema.features(0).kind(), v1::FEATURE_KIND_TIMESTAMP) << format;
    EXPECT_EQ(data->schema.features(0).date_order(), order) << format;
    for (int i = 0; i < 100; ++i) ASSERT_EQ(data->inputs.values[i], kDay + 86400 * i) << format;
    EXPECT_EQ(ReadDataset(path_, data->schema)->inputs.values, data->inputs.values) << format;
  }
}

TEST_F(Dates, AnOrderIsNeverGuessed) {
  const auto doubtful = [](int i) { return absl::StrCat(i % 12 + 1, "/", i / 12 + 1, "/2024"); };
  EXPECT_THAT(Refusal(Column(40, doubtful)), ::testing::ContainsRegex("line 3: .*date_order"));
  const auto told = Train(Column(40, doubtful), {.date_order = v1::DATE_ORDER_MONTH_FIRST});
  EXPECT_EQ(told->inputs.values[1], kDay + 86400);
  // A few that repeat were categories in 0.1, and still train.
  EXPECT_EQ(Train(Column(40, [&](int i) { return doubtful(i % 3); }))
                ->schema.features(0)
                .categories_size(),
            3);
  EXPECT_THAT(notes_, Contains(HasSubstr("date_order")));
  EXPECT_THAT(Refusal(Daily("%d/%m/%Y") + "01/31/2024,1\n"), HasSubstr("line 102"));
  EXPECT_THAT(Refusal(Daily("%F") + "soon,1\n"),
              HasSubstr("line 102: column \"x\" holds \"soon\""));
}

TEST_F(Dates, TheModelRemembersTheOrder) {
  const v1::Schema day_first = Train(Daily("%d/%m/%Y"))->schema, iso = Train(Daily("%F"))->schema;
  const auto read =
      ReadDataset(Write("x\n01/02/2024\n2024-01-31\n01/31/2024\n2024\n12:30\n"), day_first);
  EXPECT_THAT(read->inputs.values, ElementsAre(kDay + 86400, kDay, IsNan(), IsNan(), IsNan()));
  EXPECT_THAT(read->inputs.errors,
              ElementsAre(Pair(2, HasSubstr("day first")), Pair(3, HasSubstr("too small")),
                          Pair(4, HasSubstr("not a date"))));

  EXPECT_THAT(ReadDataset(Write("x\n02/01/2024\n"), iso)->inputs.errors,
              ElementsAre(Pair(0, HasSubstr("date_order"))));
  EXPECT_THAT(
      ReadDataset(path_, day_first, {.date_order = v1::DATE_ORDER_MONTH_FIRST})->inputs.values,
      ElementsAre(kDay + 86400));
  EXPECT_THAT(ReadDataset(Write("x\n02/01/2024\n01/31/2024\n"), iso)->inputs.values,
              ElementsAre(kDay + 86400, kDay));
  EXPECT_EQ(*FeatureParser(iso.features(0), iso).FromNumber(kAfternoon), kAfternoon);
}

TEST_F(Dates, ANumberMeansTheSameInAFileAndInARequest) {
  const auto data = Train("date,y\n45322,1\n45322.545139,2\n45323,4\n");
  EXPECT_THAT(data->inputs.values, ElementsAre(kDay, kAfternoon, kDay + 86400));
  const FeatureParser parser(data->schema.features(0), data->schema);
  for (const double number : {45322.0, 20240131.0, kDay, 1000 * kDay}) {
    EXPECT_EQ(*parser.FromNumber(number), kDay);
    EXPECT_EQ(*parser.FromText(FormatNumber(number)), kDay);
  }
  EXPECT_FALSE(parser.FromNumber(2024).ok());
  EXPECT_EQ(Train("salary,y\n45322,1\n45323,4\n45324,5\n")->inputs.values[0], 45322);
}

TEST_F(Dates, SortedAmountsAreNoUnixTimes) {
  const auto kind = [&](const char* name, int64_t first, int64_t step) {
    const std::string rows = Column(100, [&](int64_t i) { return first + step * i + i * i; });
    return ColumnKindOf(Train(name + rows.substr(1))->schema.features(0));
  };
  EXPECT_EQ(kind("revenue", 1'100'000'000, 9'000'000), ColumnKind::kNumber);
  EXPECT_EQ(kind("revenue_per_day", 1'100'000'000, 9'000'000), ColumnKind::kNumber);
  EXPECT_EQ(kind("created_at", 1'100'000'000, 9'000'000), ColumnKind::kTimestamp);
  EXPECT_EQ(kind("t", 1'700'000'000, 5000), ColumnKind::kTimestamp);
}

TEST_F(Dates, TwoDigitYearsTakeTheCenturyThatTheColumnBearsOut) {
  const auto span = [&](const char* name, int first, int years) {
    const std::string rows = Column(100, [&](int i) {
      return absl::StrFormat("%02d-Mar-%02d", i % 28 + 1, (first + i % years) % 100);
    });
    const auto data = Train(name + rows.substr(1));
    EXPECT_EQ(ReadDataset(path_, data->schema)->inputs.values, data->inputs.values);
    const auto [earliest, latest] = std::ranges::minmax(data->inputs.values);
    return std::pair(YearOf(earliest), YearOf(latest));
  };
  EXPECT_THAT(span("x", 45, 24), Pair(1945, 1968));
  EXPECT_THAT(span("x", 45, 60), Pair(1945, 2004));
  EXPECT_THAT(span("x", 19, 6), Pair(2019, 2024));
  EXPECT_THAT(span("due", 24, 30), Pair(2024, 2053));
  EXPECT_THAT(span("date of birth", 36, 6), Pair(1936, 1941));
  const v1::Schema schema = Train("x,y\n1950-03-01,1\n1960-03-01,2\n1970-03-01,4\n")->schema;
  EXPECT_EQ(YearOf(*FeatureParser(schema.features(0), schema).FromText("01-Mar-55")), 1955);
}

TEST_F(Dates, ALateDateSettlesTheOrderOfAFile) {
  const v1::Schema iso = Train(Daily("%F"))->schema;
  const auto data = ReadDataset(
      Write(Column(3000, [](int i) { return i < 2999 ? "01/02/2024" : "13/02/2024"; })), iso);
  EXPECT_THAT(data->inputs.errors, ElementsAre());
  EXPECT_EQ(data->inputs.values[0], kDay + 86400);
}

TEST_F(Dates, FollowTheirOwnClock) {
  v1::Schema schema = Train(Daily("%FT01:00+01:00"))->schema;
  const auto clock = [&](const char* text) {
    const v1::Feature& feature = schema.features(0);
    return (*FeatureParser(feature, schema).FromText(text) + feature.utc_offset_seconds() - kDay) /
           3600;
  };
  EXPECT_EQ(clock("2024-01-31T08:00+01:00"), 8);
  EXPECT_EQ(clock("2024-01-31T08:00+02:00"), 8);
  EXPECT_EQ(clock("2024-01-31T07:00Z"), 8);
  schema.mutable_features(0)->clear_local_offsets();  // As in a model of 0.2.
  EXPECT_EQ(clock("2024-01-31T08:00+02:00"), 7);
  schema = Train(Daily("%FT01:00+01:00") + "2024-01-31T00:00+00:00,1\n")->schema;  // London.
  EXPECT_EQ(clock("2024-01-31T08:00+00:00"), 8);
  schema = Train(Daily("%FT01:00Z"))->schema;
  EXPECT_EQ(clock("2024-01-31T08:00+02:00"), 6);
}

TEST_F(Dates, KeepTheCommonestOffsetAndTheirGaps) {
  const auto data =
      Train(Daily("%FT01:00+01:00") + "2024-01-31T00:00Z,1\nNaT,1\n0000-00-00,1\n,1\n");
  const v1::Feature& feature = data->schema.features(0);
  EXPECT_EQ(feature.utc_offset_seconds(), 3600);
  EXPECT_TRUE(feature.may_be_missing());
  EXPECT_EQ(data->inputs.values[0], kDay);
  EXPECT_EQ(report_.columns[0].detail, "2024-01-30 to 2024-05-09; 3 gaps");
  EXPECT_EQ(Train(Daily("%F"), {.categorical = {"x"}})->schema.features(0).categories_size(), 100);
}

TEST_F(Dates, TimesOfDayAreSecondsSinceMidnight) {
  const auto data = Train(Column(24, [](int i) { return absl::StrFormat("%02d:30", i); }));
  EXPECT_TRUE(data->schema.features(0).time_of_day());
  EXPECT_EQ(data->inputs.values[2], 9000);
}

TEST_F(Dates, MayBeMoreThanAnyCategoriesCouldBe) {
  const int rows = kMaxCategories + 50;
  const auto data = Train(Column(rows, [](int i) {
    return absl::StrFormat("%02d/01/2024 %02d:%02d:%02d", i == rows - 1 ? 31 : 1 + i / 86400,
                           i / 3600 % 24, i / 60 % 60, i % 60);
  }));
  EXPECT_EQ(data->inputs.values[rows - 2], kDay - 30 * 86400 + rows - 2);
}

}  // namespace
}  // namespace farpoint
