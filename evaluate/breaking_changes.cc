#include "evaluate/breaking_changes.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "data/table/text.h"

namespace farpoint {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;

// As in "'a'" or "'a' and 2 more"; empty if `names` has nothing that `others` lacks.
std::string Lacking(const Names& names, const Names& others) {
  const std::set<std::string_view> known(others.begin(), others.end());
  std::vector<std::string_view> lacking(names.begin(), names.end());
  std::erase_if(lacking, [&](std::string_view name) { return known.contains(name); });
  if (lacking.size() <= 1) return lacking.empty() ? "" : Quote(lacking[0]);
  return absl::StrCat(Quote(lacking[0]), " and ", lacking.size() - 1, " more");
}

const char* TypeOf(const v1::Feature& feature) {
  if (!feature.categories().empty()) return "category";
  return feature.kind() == v1::FEATURE_KIND_TIMESTAMP ? "timestamp" : "number";
}

void CompareInput(const v1::Feature& was, const v1::Feature& is,
                  std::vector<std::string>& changes) {
  const auto add = [&](const auto&... words) {
    changes.push_back(absl::StrCat("input ", Quote(is.name()), " ", words...));
  };
  if (TypeOf(was) != TypeOf(is)) return add("was a ", TypeOf(was), " and is a ", TypeOf(is));
  if (was.may_be_missing() && !is.may_be_missing()) add("may no longer be missing");
  const std::string lost = Lacking(was.categories(), is.categories());
  if (!lost.empty() && !is.open_categories()) add("no longer knows ", lost);
}

}  // namespace

std::vector<std::string> BreakingChanges(const v1::ModelSummary& older,
                                         const v1::ModelSummary& newer) {
  const v1::Schema &was = older.schema(), &is = newer.schema();
  std::vector<std::string> changes;
  const auto add = [&](const std::string& what, const std::string& names) {
    if (!names.empty()) changes.push_back(absl::StrCat(what, names));
  };
  const auto inputs = [](const v1::Schema& schema) {
    Names names;
    for (const v1::Feature& feature : schema.features()) *names.Add() = feature.name();
    return names;
  };
  const auto compare = [&](const char* noun, const Names& before, const Names& after) {
    const size_t count = changes.size();
    add(absl::StrCat("new ", noun, ": "), Lacking(after, before));
    add(absl::StrCat("lost ", noun, ": "), Lacking(before, after));
    if (changes.size() == count && !std::ranges::equal(before, after)) {
      changes.push_back(absl::StrCat("the ", noun, " are in another order"));
    }
  };
  compare("inputs", inputs(was), inputs(is));
  compare("classes", was.classes(), is.classes());

  std::map<std::string_view, const v1::Feature*> by_name;
  for (const v1::Feature& feature : was.features()) by_name[feature.name()] = &feature;
  for (const v1::Feature& feature : is.features()) {
    if (by_name.contains(feature.name())) CompareInput(*by_name[feature.name()], feature, changes);
  }
  if (was.image().SerializeAsString() != is.image().SerializeAsString()) {
    changes.emplace_back("the images have another shape");
  }
  const auto decides = [](const v1::Schema& schema) {
    return !schema.costs().empty() || schema.has_review_cost();
  };
  if (decides(was) && !decides(is))
    changes.emplace_back("decision is no longer given, since the model has no costs");
  if (was.has_review_cost() && !is.has_review_cost())
    changes.emplace_back("review is no longer given, since the model has no cost of review");
  if (older.calibration_rows() > 0 && newer.calibration_rows() == 0) {
    changes.emplace_back("is_ood and ood_p_value are empty, since the model is not calibrated");
  }
  return changes;
}

}  // namespace farpoint
