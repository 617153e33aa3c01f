#include "data/table/column_index.h"

#include <algorithm>
#include <array>
#include <utility>

#include "data/table/text.h"
#include "data/table/vectors.h"

namespace farpoint {
namespace {

// "Flow Rate" is both "flowrate" and "flow_rate", though these two are not each other.
std::array<std::string, 2> LooseNames(const std::string& name) {
  // NumPy writes "# " before the header.
  std::string folded = FoldCase(name.starts_with("# ") ? name.substr(2) : name);
  // An item of a list is v.0 in JSON, and v_0 elsewhere.
  if (const std::string vector = VectorName(folded); !vector.empty()) folded[vector.size()] = '_';
  return {Respace(folded, " \t\r\n", ""), Respace(folded, " \t\r\n_-", "_")};
}

}  // namespace

ColumnIndex::ColumnIndex(std::vector<std::string> columns) : columns_(std::move(columns)) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].empty()) continue;
    exact_[columns_[i]].push_back(i);
    for (const std::string& key : LooseNames(columns_[i])) loose_[key].push_back(i);
  }
}

std::vector<size_t> ColumnIndex::Candidates(const std::string& name) const {
  if (const auto entry = exact_.find(name); entry != exact_.end()) return entry->second;
  std::vector<size_t> found;
  for (const std::string& key : LooseNames(name)) {
    if (const auto entry = loose_.find(key); entry != loose_.end()) {
      found.insert(found.end(), entry->second.begin(), entry->second.end());
    }
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

absl::StatusOr<std::vector<size_t>> ColumnIndex::Find(const std::vector<std::string>& names,
                                                      const std::string& owner) const {
  // A column that one name means exactly is not there for another to mean loosely.
  std::vector<const std::string*> taken_by(columns_.size());
  for (const std::string& name : names) {
    if (const auto entry = exact_.find(name); entry != exact_.end()) {
      taken_by[entry->second[0]] = &name;
    }
  }
  std::vector<size_t> positions;
  std::vector<std::string> missing;
  for (const std::string& name : names) {
    std::vector<size_t> found = Candidates(name);
    std::erase_if(found, [&](size_t i) { return taken_by[i] && *taken_by[i] != name; });
    if (found.size() > 1) {
      return Invalid(owner, " has more than one column that could be ", Quote(name), ": columns ",
                     found[0] + 1, " and ", found[1] + 1, ", ",
                     QuoteList({columns_[found[0]], columns_[found[1]]}), "; rename one");
    }
    if (found.empty()) {
      missing.push_back(name);
    } else {
      positions.push_back(found[0]);
      taken_by[found[0]] = &name;
    }
  }
  if (missing.empty()) return positions;
  std::vector<std::string> present = columns_;
  std::erase(present, "");
  return absl::NotFoundError(absl::StrCat(owner, " has no column", missing.size() > 1 ? "s " : " ",
                                          QuoteList(missing), "; it has ", QuoteList(present)));
}

}  // namespace farpoint
