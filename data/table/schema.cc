#include "data/table/schema.h"

#include <algorithm>

#include "base/option_name.h"
#include "data/table/feature_parser.h"
#include "data/table/text.h"

namespace farpoint {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;

// Where one column of the new table comes from, and the new index of each old category.
struct Source {
  size_t column;
  std::vector<double> codes;
  double shift = 0;  // For local times, which are relative to the usual offset.
};

// Categories match as they do in prediction.
Source MakeSource(size_t column, const Names& old_names, const Names& new_names, bool exact_codes) {
  v1::Feature feature;
  *feature.mutable_categories() = new_names;
  v1::Schema schema;
  schema.set_exact_codes(exact_codes);
  const FeatureParser parser(feature, schema);
  Source source{column};
  for (const std::string& name : old_names) {
    source.codes.push_back(parser.FromText(name).value_or(kUnseen));
  }
  return source;
}

void Rewrite(const std::vector<Source>& sources, Rows& rows) {
  std::vector<double> old(rows.width);
  for (size_t i = 0; i < rows.size(); ++i) {
    std::ranges::copy(rows[i], old.begin());
    for (size_t j = 0; j < sources.size(); ++j) {
      const double value = old[sources[j].column];
      const bool coded = value >= 0 && value < sources[j].codes.size();
      rows[i][j] = coded ? sources[j].codes[static_cast<size_t>(value)] : value + sources[j].shift;
    }
  }
}

}  // namespace

v1::Schema SeenSchema(const Dataset& data, const Indices& rows) {
  v1::Schema schema = data.schema;
  for (int j = 0; j < schema.features_size(); ++j) {
    const v1::Feature& feature = data.schema.features(j);
    if (ColumnKindOf(feature) != ColumnKind::kCategory) continue;
    std::vector<bool> seen(feature.categories_size());
    for (const size_t row : rows) {
      if (data.inputs[row][j] >= 0) seen[static_cast<size_t>(data.inputs[row][j])] = true;
    }
    // It must stay a category column.
    if (std::count(seen.begin(), seen.end(), true) == 0) continue;
    schema.mutable_features(j)->clear_categories();
    for (int c = 0; c < feature.categories_size(); ++c) {
      if (seen[c]) schema.mutable_features(j)->add_categories(feature.categories(c));
    }
  }
  return schema;
}

absl::Status RemapToSchema(const v1::Schema& schema, Dataset& data) {
  const v1::Schema& old = data.schema;
  if (schema.task() != old.task() || !std::ranges::equal(schema.targets(), old.targets())) {
    return Invalid("its task or its targets are not those of the data");
  }
  if (RowWidth(schema) != RowWidth(old) ||
      schema.image().SerializeAsString() != old.image().SerializeAsString()) {
    return Invalid("it takes ", RowWidth(schema), " values a row, and the data has ", RowWidth(old),
                   schema.has_image() ? " or another shape" : "; see " + OptionName("features"));
  }
  std::vector<Source> inputs;
  for (const v1::Feature& feature : schema.features()) {
    const auto found = std::ranges::find(old.features(), feature.name(), &v1::Feature::name);
    const ColumnKind kind = ColumnKindOf(feature);
    if (found == old.features().end() || ColumnKindOf(*found) != kind) {
      return Invalid("the data has no ", ColumnKindName(kind), " column ", Quote(feature.name()));
    }
    inputs.push_back(MakeSource(found - old.features().begin(), found->categories(),
                                feature.categories(), schema.exact_codes()));
    if (!found->local_offsets().empty() && !feature.local_offsets().empty()) {
      inputs.back().shift = found->utc_offset_seconds() - feature.utc_offset_seconds();
    }
  }
  const Source labels = MakeSource(0, old.classes(), schema.classes(), schema.exact_codes());
  for (int c = 0; c < old.classes_size(); ++c) {
    if (labels.codes[c] != kUnseen) continue;
    return Invalid("it does not know the class ", Quote(old.classes(c)));
  }
  Rewrite(inputs, data.inputs);
  Rewrite({labels}, data.targets);
  data.schema = schema;
  return absl::OkStatus();
}

}  // namespace farpoint
