// Calendar columns, known by their behaviour and not by their names.
#pragma once

#include <span>
#include <vector>

#include "farpoint/rows.h"

namespace farpoint {

// Columns whose values are a year, a month and perhaps a day that run with the file. It is empty if
// there are none.
v1::Clock FindDateColumns(const Dataset& data);

// Sets Feature.calendar in a table that is in time order. If it has no clock, a number that only
// rises becomes one.
void MarkCalendar(Dataset& data);

// The share of the steps between different values that go up. NaN without any.
double RisingShare(std::span<const double> values);

// A column's values, without its gaps.
std::vector<double> PresentValues(const Rows& table, size_t column);

}  // namespace farpoint
