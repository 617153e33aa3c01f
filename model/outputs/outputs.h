// Reads the members of Predictions through kOutputs, the one list of a row's outputs.
#pragma once

#include <cstddef>
#include <string>

#include "farpoint/predictions.h"

namespace farpoint {

// One output of some answers: `width()` entries for each row. All three must outlive it.
class OutputView {
 public:
  OutputView(const Output& output, const v1::Schema& schema, const Predictions& answers);

  const Output& output() const { return *output_; }
  size_t width() const { return width_; }  // 0 if this model and these options do not give it.

  std::string ColumnName(size_t k) const;
  // An absent entry is NaN, or empty.
  double Number(size_t row, size_t k) const;
  std::string Text(size_t row, size_t k) const;

 private:
  const Output* output_;
  const v1::Schema* schema_;
  const Predictions* answers_;
  size_t width_;
};

// A value of Rows as a file would spell it. It is empty for a gap or an unseen category.
std::string SpellValue(const v1::Feature& feature, double value);

// The same for the first target.
std::string SpellTarget(const v1::Schema& schema, double value);

// Gives each output room for `answers.rows` rows, all absent. `options`, `blamed`, `reasons`,
// `detail_names` and `class_costs` must be set.
void SizeOutputs(const v1::Schema& schema, Predictions& answers);

}  // namespace farpoint
