#include "model/table/subset.h"

#include <algorithm>
#include <iterator>

namespace farpoint {

Dataset Subset(const Dataset& data, const Indices& rows) {
  Dataset subset{data.schema, {data.inputs.width}, {data.targets.width}};
  subset.inputs.values.reserve(rows.size() * data.inputs.width);
  for (const size_t row : rows) {
    std::ranges::copy(data.inputs[row], std::back_inserter(subset.inputs.values));
    if (data.targets.width > 0) {
      std::ranges::copy(data.targets[row], std::back_inserter(subset.targets.values));
    }
    if (!data.groups.empty()) subset.groups.push_back(data.groups[row]);
  }
  return subset;
}

}  // namespace farpoint
