#include "base/figure.h"

#include <gtest/gtest.h>

#include <cmath>

namespace farpoint {
namespace {

TEST(FigureTest, HasThreeDigitsAndAnExponentOnlyAtTheExtremes) {
  EXPECT_EQ(Figure(0.012), "0.0120");
  EXPECT_EQ(Figure(0.001), "0.00100");
  EXPECT_EQ(Figure(-1.2345), "-1.23");
  EXPECT_EQ(Figure(9.996), "10.0");
  EXPECT_EQ(Figure(12345.6), "12300");
  EXPECT_EQ(Figure(1.234e-7), "1.23e-07");
  EXPECT_EQ(Figure(1.234e12), "1.23e+12");
  EXPECT_EQ(Figure(-0.0), "0");
  EXPECT_EQ(Figure(INFINITY), "inf");
  EXPECT_EQ(Figure(NAN), "-");
}

}  // namespace
}  // namespace farpoint
