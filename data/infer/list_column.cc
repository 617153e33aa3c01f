#include "data/infer/list_column.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/option_name.h"
#include "data/table/vectors.h"
#include "farpoint/rows.h"

namespace farpoint {

absl::StatusOr<std::vector<TypedColumn>> InferVector(const RawColumn& column,
                                                     const InferenceContext& context) {
  std::map<size_t, size_t> cells_by_length = {{0, 0}};
  size_t cells = column.number_cells();
  for (const RawColumn::Word& word : column.words()) {
    if (const auto list = ParseList(word.text)) cells_by_length[list->size()] += word.count;
    if (!column.gaps().AmongNumbers(word.text)) cells += word.count;
  }
  const auto [length, lists] =
      *std::ranges::max_element(cells_by_length, {}, [](auto& one) { return one.second; });
  if (length == 0 || 10 * lists < 9 * cells) return std::vector<TypedColumn>();
  if (length > kMaxFeatures) {
    return Invalid(context.table, ": column ", Quote(column.name()), " holds lists of ", length,
                   " numbers, past the limit of ", kMaxFeatures, " inputs; leave it out with ",
                   OptionName("ignore"));
  }

  VectorFeature vector{column.name()};
  std::vector<TypedColumn> items(length);
  for (size_t i = 0; i < length; ++i) {
    items[i].feature.set_name(vector.items.emplace_back(absl::StrCat(column.name(), "_", i)));
    items[i].values.reserve(column.size());
    items[i].in_vector = true;
  }
  for (size_t row = 0; row < column.size(); ++row) {
    const std::string text = column.is_word(row)
                                 ? column.words()[static_cast<size_t>(column.values()[row])].text
                             : column.is_number(row) ? column.Code(row)
                                                     : "";
    const auto numbers = vector.Read(text, column.gaps().AmongNumbers(text));
    if (!numbers.ok()) return At(context.origins.Place(row), numbers.status());
    for (size_t i = 0; i < length; ++i) {
      const double number = (*numbers)[i];
      if (std::isinf(number))
        return Invalid(context.origins.Place(row), ": column ", Quote(vector.items[i]),
                       " is infinite");
      items[i].values.push_back(column.gaps().Has(number) ? kMissing : number);
    }
  }
  return items;
}

}  // namespace farpoint
