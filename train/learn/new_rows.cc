#include "train/learn/new_rows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "data/read/dataset_reader.h"
#include "data/table/codes.h"
#include "data/table/column_options.h"
#include "data/table/feature_parser.h"
#include "data/table/subset.h"
#include "model/features/encoder.h"

namespace farpoint {
namespace {

using Spellings = google::protobuf::RepeatedPtrField<std::string>;

// Gives the unseen values of one column of `rows` their places in `known`. Their text is in the
// batch's kept column `cell`.
absl::Status Enlist(const Batch& batch, size_t cell, const Indices& chosen, size_t column,
                    Rows& rows, Spellings& known) {
  const size_t cells = batch.kept.size() / batch.lines.size();
  absl::flat_hash_map<std::string, int> places;
  for (const size_t row : chosen) {
    if (rows[row][column] != kUnseen) continue;
    const std::string text(Trim(batch.kept[row * cells + cell]));
    if (!IsUtf8(text)) return Invalid(Quote(text), " is not UTF-8");
    const bool code = IsPaddedCode(text) || IsLongCode(text);
    const bool number =
        !code && ParseNumber(text, DecimalMark::kLikelyPoint).kind == ParsedNumber::Kind::kNumber;
    const auto [entry, added] = places.try_emplace(code ? text : LooseCategory(text), known.size());
    if (added) *known.Add() = number ? entry->first : text;
    rows[row][column] = entry->second;
  }
  return absl::OkStatus();
}

absl::Status FirstFault(const RowReader& reader, const Rows& rows) {
  if (rows.errors.empty()) return absl::OkStatus();
  return Invalid(reader.name(), ": ", rows.errors.begin()->second);
}

}  // namespace

ReadOptions UpdateReading(const v1::Schema& schema, const std::string& group, ReadOptions options) {
  options.targets = ReadOptions::Targets::kRequired;
  options.allow_missing = true;
  for (const v1::Feature& feature : schema.features()) {
    if (!feature.categories().empty()) {
      options.keep.push_back(feature.name());
    }
  }
  if (!schema.classes().empty()) options.keep.push_back(schema.targets(0));
  if (!group.empty()) options.keep.push_back(group);
  return options;
}

absl::StatusOr<NewRows> ReadNewRows(RowReader& reader, const v1::Schema& schema,
                                    std::vector<std::string>& notes) {
  FARPOINT_ASSIGN_OR_RETURN(Batch batch, ReadAll(reader));
  FARPOINT_RETURN_IF_ERROR(FirstFault(reader, batch.inputs));
  FARPOINT_RETURN_IF_ERROR(FirstFault(reader, batch.targets));
  for (const std::string& note : reader.Notes()) notes.push_back(reader.name() + ": " + note);

  NewRows rows{.origins = {{{reader.name()}}}, .offered = batch.inputs.size()};
  Dataset data{schema, std::move(batch.inputs), std::move(batch.targets)};
  const auto is_gap = [](double value) { return std::isnan(value); };
  Indices chosen = AllRows(rows.offered);
  if (const int j = ExposureColumn(schema); j >= 0) {
    for (size_t i = 0; i < rows.offered; ++i) {
      if (data.inputs[i][j] == 0) data.targets[i][0] = kMissing;  // It says nothing of a rate.
      if (data.inputs[i][j] >= 0) continue;
      return Invalid(reader.name(), ", line ", batch.lines[i], ": ",
                     ExposureFault(schema.features(j)));
    }
  }
  for (size_t i = 0; HasLogLink(schema) && i < rows.offered; ++i) {
    if (!(data.targets[i][0] < 0)) continue;
    return Invalid(reader.name(), ", line ", batch.lines[i],
                   ": the model's target is never negative, and here it is ", data.targets[i][0],
                   "; train afresh");
  }
  if (data.targets.width > 0) {
    std::erase_if(chosen, [&](size_t i) { return std::ranges::any_of(data.targets[i], is_gap); });
  }
  if (chosen.empty()) return Invalid(reader.name(), ": no row has a target");
  if (chosen.size() < rows.offered) {
    notes.push_back(absl::StrCat(reader.name(), ": left out ",
                                 Count(rows.offered - chosen.size(), "row"), " without a target"));
  }

  const size_t cells = reader.kept_columns().size();
  size_t cell = 0;
  for (int j = 0; j < schema.features_size(); ++j) {
    v1::Feature& feature = *data.schema.mutable_features(j);
    const auto lacks = [&](size_t i) { return is_gap(data.inputs[i][j]); };
    if (std::ranges::any_of(chosen, lacks)) feature.set_may_be_missing(true);
    if (feature.categories().empty()) continue;
    const std::string column = absl::StrCat(reader.name(), ": column ", Quote(feature.name()));
    FARPOINT_RETURN_IF_ERROR(
        At(column, Enlist(batch, cell, chosen, j, data.inputs, *feature.mutable_categories())));
    const auto respelt = [&](size_t i) {
      return IsRespelt(feature, data.inputs[i][j], batch.kept[i * cells + cell]);
    };
    if (std::ranges::any_of(chosen, respelt)) feature.set_one_spelling(false);
    ++cell;
    if (feature.categories_size() > kMaxCategories) {
      return Invalid(column, " would have more than ", kMaxCategories, " categories; train afresh");
    }
  }
  if (!schema.classes().empty()) {
    constexpr size_t kFewClasses = 10;
    Spellings& classes = *data.schema.mutable_classes();
    FARPOINT_RETURN_IF_ERROR(
        At(reader.name(), Enlist(batch, cell++, chosen, 0, data.targets, classes)));
    const size_t added = classes.size() - schema.classes_size();
    if (classes.size() > kMaxClasses || added > std::max(kFewClasses, chosen.size() / 2)) {
      return Invalid(reader.name(), ": column ", Quote(schema.targets(0)), " holds ", added,
                     " values that are not among the model's classes; is it the same target?");
    }
  }
  absl::flat_hash_map<std::string, size_t> groups;
  for (size_t i = 0; cell < cells && i < rows.offered; ++i) {
    const std::string name(Trim(batch.kept[i * cells + cell]));
    data.metadata.groups.push_back(groups.try_emplace(name, groups.size()).first->second);
  }
  for (const size_t i : chosen) rows.origins.rows.push_back({0, batch.lines[i], i + 1});
  rows.data = Subset(data, chosen);
  return rows;
}

absl::StatusOr<Rows> ReadFaults(RowReader& reader) {
  FARPOINT_ASSIGN_OR_RETURN(Batch batch, ReadAll(reader));
  FARPOINT_RETURN_IF_ERROR(FirstFault(reader, batch.inputs));
  return std::move(batch.inputs);
}

}  // namespace farpoint
