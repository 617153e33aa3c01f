#include "data/infer/column_roles.h"

#include <algorithm>

#include "base/option_name.h"
#include "data/infer/column_signs.h"
#include "data/table/column_index.h"
#include "data/table/vectors.h"

namespace farpoint {

std::string HowToKeep() { return "; to use it, name it in " + OptionName("features"); }

absl::StatusOr<ColumnRoles> AssignRoles(const std::string& table,
                                        const std::vector<std::string>& names,
                                        const ColumnOptions& options) {
  const ColumnIndex index(names);
  // The items of a vector, as a model lists them, stand for its column of lists.
  const auto find = [&](std::vector<std::string> named) {
    for (const VectorFeature& vector : VectorsAmong(named)) {
      if (!index.Candidates(vector.items[0]).empty() || index.Candidates(vector.name).empty())
        continue;
      std::ranges::replace(named, vector.items[0], vector.name);
      for (const std::string& item : vector.items) std::erase(named, item);
    }
    return index.Find(named, table);
  };
  const auto mask = [&](const auto& named) -> absl::StatusOr<std::vector<bool>> {
    FARPOINT_ASSIGN_OR_RETURN(const std::vector<size_t> columns, find(named));
    std::vector<bool> chosen(names.size());
    for (const size_t column : columns) chosen[column] = true;
    return chosen;
  };
  ColumnRoles roles;
  FARPOINT_ASSIGN_OR_RETURN(roles.targets, index.Find(options.targets, table));
  FARPOINT_ASSIGN_OR_RETURN(roles.features, find(options.features));
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<bool> ignored, mask(options.ignore));
  FARPOINT_ASSIGN_OR_RETURN(roles.categorical, mask(options.categorical));
  FARPOINT_ASSIGN_OR_RETURN(roles.allow_missing, mask(options.allow_missing));
  for (const auto& [name, role] : {std::pair(options.group, &roles.group),
                                   {options.weight, &roles.weight},
                                   {options.exposure, &roles.exposure}}) {
    if (name.empty()) continue;
    FARPOINT_ASSIGN_OR_RETURN(*role, index.Find({name}, table));
  }

  std::erase_if(roles.features, [&](size_t column) {
    return ignored[column] || std::ranges::count(roles.exposure, column) > 0;
  });
  std::vector<bool> named(names.size());
  for (const auto* columns :
       {&roles.targets, &roles.features, &roles.group, &roles.weight, &roles.exposure}) {
    for (const size_t column : *columns) {
      if (named[column]) {
        return Invalid("column ", Quote(names[column]), " is named twice among ",
                       OptionName("target"), ", ", OptionName("features"), ", ",
                       OptionName("group"), ", ", OptionName("weight"), " and ",
                       OptionName("exposure"));
      }
      named[column] = true;
    }
  }

  const std::vector<bool> predicted = PredictionColumns(names);
  std::vector<std::string> others;
  roles.why_unused.resize(names.size());
  for (size_t column = 0; column < names.size(); ++column) {
    ColumnRoles::Unused& why = roles.why_unused[column];
    if (named[column]) continue;
    if ((ignored[column] || !options.features.empty()) && NamedLikeAnId(names[column]))
      roles.keys.push_back(column);
    if (ignored[column]) {
      why = {"named by " + OptionName("ignore"), true};
    } else if (!options.features.empty()) {
      why = {"not in " + OptionName("features"), true};
    } else if (names[column].empty() || names[column].starts_with("Unnamed: ") ||
               names[column].starts_with("__index_level_")) {
      why = {"no name"};  // The last two are how pandas saves a column or an index without one.
    } else if (predicted[column] && !roles.categorical[column]) {
      why = {"an output of predict" + HowToKeep()};
    } else {
      roles.features.push_back(column);
      others.push_back(names[column]);
    }
  }
  // It keeps its place among the columns.
  for (const size_t column : roles.exposure) {
    roles.features.insert(
        std::ranges::find_if(roles.features, [&](size_t other) { return other > column; }), column);
  }
  if (roles.features.size() > kMaxFeatures) {
    return Invalid(table, " has more than the limit of ", kMaxFeatures,
                   " inputs; choose fewer with ", OptionName("features"), " or ",
                   OptionName("ignore"));
  }
  FARPOINT_RETURN_IF_ERROR(index.Find(others, table).status());  // No name may stand twice.
  return roles;
}

}  // namespace farpoint
