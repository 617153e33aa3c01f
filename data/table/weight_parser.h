#pragma once

#include <cmath>
#include <string>

#include "data/table/feature_parser.h"

namespace farpoint {

// Reads a column of weights or exposures: numbers of at least 0, without gaps.
class WeightParser {
 public:
  WeightParser(const std::string& name, const v1::Schema& schema)
      : name_(name), parser_(NumberNamed(name), schema) {}

  absl::StatusOr<double> FromCell(const Cell& cell, DecimalMark mark) const {
    constexpr double kMost = 1e15;  // Sums of them stay finite.
    FARPOINT_ASSIGN_OR_RETURN(const double value, parser_.FromCell(cell, mark));
    if (value >= 0 && value <= kMost) return value;
    return Invalid("column ", Quote(name_), " needs a number from 0 to ", kMost, ", and ",
                   std::isnan(value) ? "has no value" : absl::StrCat("holds ", value));
  }

 private:
  static v1::Feature NumberNamed(const std::string& name) {
    v1::Feature feature;
    feature.set_name(name);
    feature.set_may_be_missing(true);
    return feature;
  }

  std::string name_;
  FeatureParser parser_;
};

}  // namespace farpoint
