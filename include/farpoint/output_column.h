#pragma once

#include <string>
#include <vector>

namespace farpoint {

// One named column of answers: the form that files, packed replies and tensors share.
struct OutputColumn {
  enum class Kind { kNumber, kCount, kFlag, kText };

  std::string name;
  Kind kind = Kind::kNumber;
  std::vector<double> numbers;     // Unless kText. A flag is 0 or 1, and NaN is absent.
  std::vector<std::string> texts;  // For kText.
};

}  // namespace farpoint
