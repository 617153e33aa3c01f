// Rows that belong together, such as the visits of one patient.
#pragma once

#include <string>
#include <vector>

#include "data/table/table_report.h"
#include "farpoint/rows.h"

namespace farpoint {

// Looks for groups: the values of one of `keys`, or rows that share the exact values of several
// continuous inputs. If rows of a group are alike in what the inputs leave unexplained, it gives
// them to `data`, and says what they are, as in `200 groups by "patient"`.
std::string FindGroups(const std::vector<KeyColumn>& keys, Dataset& data);

}  // namespace farpoint
