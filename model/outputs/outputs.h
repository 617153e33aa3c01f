// The one table of a row's outputs. Sizing an answer, failing a row, and naming and ordering the
// columns all follow from it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/predictions.h"

namespace farpoint {

struct Output {
  // How many entries a row has.
  enum class Per {
    kRow,
    kTarget,
    kClass,
    kBlamedInput,
    kDetail,
    kExplainedRow,
    kReason,
    kSimilarRow
  };

  std::string_view name;
  Per per;
  // Where Predictions holds it: as numbers, or as indices into the schema's classes or features.
  std::vector<double> Predictions::*numbers = nullptr;
  OutputColumn::Kind kind = OutputColumn::Kind::kNumber;
  std::vector<int> Predictions::*indices = nullptr;
};

// The outputs that a model with this schema gives, in the order of its columns; all but `error`.
std::vector<Output> OutputsOf(const v1::Schema& schema);

// A value of Rows as a file would spell it. It is empty for a gap or an unseen category.
std::string SpellValue(const v1::Feature& feature, double value);

// The same for the first target.
std::string SpellTarget(const v1::Schema& schema, double value);

// Gives each output room for `answers.rows` rows, all absent. `options`, `blamed`, `reasons` and
// `detail_names` must be set.
void SizeOutputs(const v1::Schema& schema, Predictions& answers);

}  // namespace farpoint
