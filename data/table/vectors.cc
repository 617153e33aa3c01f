#include "data/table/vectors.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "data/table/codes.h"
#include "data/table/column_index.h"
#include "data/table/text.h"
#include "farpoint/rows.h"

namespace farpoint {

std::optional<std::vector<double>> ParseList(std::string_view text) {
  if (text.size() < 2) return std::nullopt;
  const std::string brackets = {text.front(), text.back()};
  const absl::string_view inside(text.data() + 1, text.size() - 2);
  const bool tuple = brackets == "()" && absl::StrContains(inside, ", ");  // (1,5) is a number.
  if (brackets != "[]" && brackets != "{}" && !tuple) return std::nullopt;
  const char* separators = absl::StrContains(inside, ';')   ? ";"
                           : absl::StrContains(inside, ',') ? ","
                                                            : " \t\r\n";
  std::vector<double> numbers;
  for (const absl::string_view part :
       absl::StrSplit(inside, absl::ByAnyChar(separators), absl::SkipEmpty())) {
    const std::string_view item = Trim({part.data(), part.size()});
    const ParsedNumber parsed = ParseNumber(item, DecimalMark::kLikelyPoint);
    if (parsed.kind == ParsedNumber::Kind::kNumber) {
      numbers.push_back(parsed.value);
      continue;
    }
    const std::string word = FoldCase(item);
    if (word != "nan" && word != "null" && word != "none" && word != "na") return std::nullopt;
    numbers.push_back(kMissing);
  }
  return numbers;
}

std::string VectorName(std::string_view item) {
  const size_t joint = item.find_last_of("_.");
  const bool numbered = joint != std::string_view::npos && IsDigits(item.substr(joint + 1));
  return std::string(numbered ? item.substr(0, joint) : "");
}

absl::StatusOr<std::vector<double>> VectorFeature::Read(std::string_view text, bool is_gap) const {
  if (is_gap) return std::vector<double>(items.size(), kMissing);
  constexpr size_t kMostBytesOfItem = 1000;  // So that a huge cell is not split.
  std::optional<std::vector<double>> numbers;
  if (text.size() <= kMostBytesOfItem * items.size()) numbers = ParseList(Trim(text));
  if (!numbers) {
    return Invalid("column ", Quote(name), " holds ", Quote(text), ", which is not a list of ",
                   Count(items.size(), "number"));
  }
  FARPOINT_RETURN_IF_ERROR(CheckLength(numbers->size()));
  return *std::move(numbers);
}

absl::Status VectorFeature::CheckLength(size_t length) const {
  if (length == items.size()) return absl::OkStatus();
  return Invalid("column ", Quote(name), " holds a list of ", length, ", not of ", items.size());
}

std::vector<VectorFeature> VectorsAmong(const std::vector<std::string>& features) {
  std::vector<VectorFeature> vectors;
  for (size_t j = 0; j < features.size(); ++j) {
    const std::string name = VectorName(features[j]);
    if (name.empty()) continue;
    const std::string index = features[j].substr(name.size() + 1);
    if (index == "0") vectors.push_back({name, j});
    if (vectors.empty()) continue;
    VectorFeature& last = vectors.back();
    if (last.name == name && j == last.first + last.items.size() &&
        index == std::to_string(last.items.size())) {
      last.items.push_back(features[j]);
    }
  }
  return vectors;
}

std::vector<ListColumn> AddItemsOfLists(const std::vector<VectorFeature>& vectors,
                                        std::vector<std::string>& columns) {
  std::vector<ListColumn> lists;
  if (vectors.empty()) return lists;
  const ColumnIndex index(columns);
  for (const VectorFeature& vector : vectors) {
    const std::vector<size_t> found = index.Candidates(vector.name);
    if (found.size() != 1 || !index.Candidates(vector.items[0]).empty()) continue;
    lists.push_back({found[0], vector});
    columns.insert(columns.end(), vector.items.begin(), vector.items.end());
  }
  return lists;
}

}  // namespace farpoint
