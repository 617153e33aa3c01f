#include "server/codec/targets.h"

#include <set>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/codec/limits.h"
#include "server/codec/native_codec.h"

namespace farpoint::server {
namespace {

// A schema whose features are the targets of `schema`, so that they are read as features are.
v1::Schema TargetSchema(const v1::Schema& schema) {
  v1::Schema targets = schema;
  targets.clear_features();
  targets.clear_image();
  for (const std::string& name : schema.targets()) {
    v1::Feature& feature = *targets.add_features();
    feature.set_name(name);
    const int index = targets.features_size() - 1;
    if (index < schema.target_units_size()) feature.set_unit(schema.target_units(index));
    *feature.mutable_categories() = schema.classes();
  }
  return targets;
}

}  // namespace

absl::StatusOr<Rows> DecodeTargets(const Query& query, const TargetColumns& columns) {
  const v1::Schema schema = TargetSchema(query.model->predictor->schema());
  if (schema.targets().empty()) return Invalid("it is a guard, which has no target to score");
  const size_t count = query.rows.size();
  for (const v1::Column& column : columns) {
    if (Length(column) != count || (!column.numbers().empty() && !column.texts().empty())) {
      return Invalid("target ", Quote(column.name()),
                     " needs either numbers or texts, one for each of the ", Count(count, "row"));
    }
  }
  const auto for_each_cell = [&](size_t row, SentRows::Visitor visit) {
    if (columns.empty()) query.sent.for_each_cell(row, visit);
    for (const v1::Column& column : columns)
      visit(column.name(), CellAt(column, static_cast<int>(row)));
  };

  const RowDecoder decoder(schema, /*allow_missing=*/true);
  Rows targets{decoder.width(), std::vector(count * decoder.width(), kMissing)};
  if (count == 0) return targets;
  std::set<std::string> distinct;
  size_t name_bytes = 0;
  for (size_t row = 0; row < (query.sent.ragged ? count : 1); ++row) {
    for_each_cell(row, [&](const std::string& name, const Cell& /*cell*/) {
      if (distinct.insert(name).second) name_bytes += NameBytes(name);
    });
    FARPOINT_RETURN_IF_ERROR(CheckNameBytes(name_bytes));
  }
  const std::vector<std::string> names(distinct.begin(), distinct.end());
  const absl::StatusOr<std::vector<size_t>> positions = decoder.Locate(names);
  if (!positions.ok()) {
    return Invalid(positions.status().message(),
                   "; send the true targets as columns of the rows, or in \"targets\"");
  }
  absl::flat_hash_map<std::string, size_t> target_of;
  for (size_t t = 0; t < positions->size(); ++t) target_of[names[(*positions)[t]]] = t;
  for (size_t row = 0; row < count; ++row) {
    for_each_cell(row, [&](const std::string& name, const Cell& cell) {
      const auto target = target_of.find(name);
      if (target != target_of.end()) SetCell(decoder, targets, row, target->second, cell);
    });
  }
  return targets;
}

}  // namespace farpoint::server
