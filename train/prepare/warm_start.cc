#include "train/prepare/warm_start.h"

#include <algorithm>

#include "data/table/feature_parser.h"
#include "model/calibration/calibrate.h"
#include "model/stages/network.h"
#include "model/store/shapes.h"

namespace farpoint {

void InheritColumns(const v1::Model& init, ColumnOptions& columns) {
  const v1::Schema& schema = init.schema();

  columns.usual_decimal = UsualDecimal(schema);
  columns.embedding |= schema.embedding();
  columns.not_na.insert(columns.not_na.end(), schema.not_na().begin(), schema.not_na().end());
  if (columns.targets.empty())
    columns.targets.assign(schema.targets().begin(), schema.targets().end());
  if (!columns.task) columns.task = schema.task();
  columns.na_values.insert(columns.na_values.end(), schema.na_values().begin(),
                           schema.na_values().end());
  const bool choose = columns.features.empty() && columns.ignore.empty();
  for (const v1::Feature& feature : schema.features()) {
    if (columns.date_order == v1::DATE_ORDER_UNSPECIFIED) columns.date_order = feature.date_order();
    if (feature.exposure() && columns.exposure.empty()) columns.exposure = feature.name();
    if (choose) columns.features.push_back(feature.name());
    if (!feature.categories().empty()) columns.categorical.push_back(feature.name());
    if (ColumnKindOf(feature) == ColumnKind::kNumber) columns.numeric.push_back(feature.name());
  }
}

void InheritShape(const v1::Model& older, TrainOptions& options) {
  const v1::TrainingOptions& old = older.training().options();
  options.family = older.family();
  options.layers = old.layers();
  options.width = old.width();
  options.inducing = old.inducing();
  options.samples = older.samples();
  options.mean_function = old.mean_function();
  options.restarts = 0;
}

absl::Status InheritOptions(const v1::Model& init, const v1::Schema& fresh, TrainOptions& options) {
  if (init.stages().empty()) return Invalid("it is a guard, which has no network; train afresh");
  if (options.family.value_or(init.family()) != init.family() || options.layers || options.width ||
      options.inducing || options.samples || options.patch || options.stride ||
      options.restarts > 0 || options.transform ||
      (options.mean_function &&
       options.mean_function != init.training().options().mean_function())) {
    return Invalid(
        "it sets the family, the sizes, the transform and the starting point; leave those flags "
        "out");
  }
  for (const v1::Feature& feature : fresh.features()) {
    const auto old =
        std::ranges::find(init.schema().features(), feature.name(), &v1::Feature::name);
    if (old != init.schema().features().end() && feature.exposure() != old->exposure()) {
      return Invalid("it does not take ", Quote(feature.name()), " as an exposure");
    }
    if (old == init.schema().features().end() || old->categories().empty() ||
        old->open_categories())
      continue;
    const FeatureParser parser(*old, {});
    for (const std::string& category : feature.categories()) {
      if (parser.FromText(category).value_or(kUnseen) != kUnseen) continue;
      return Invalid("it does not know ", Quote(category), " in column ", Quote(feature.name()));
    }
  }
  const v1::TrainingOptions& old = init.training().options();
  InheritShape(init, options);
  options.plain |= old.plain();
  if (!options.memory && old.memory() != kDefaultMemoryRows) options.memory = old.memory();
  if (!options.ood_score) options.ood_score = init.ood_score().kind();
  if (!options.false_alarm_rate) options.false_alarm_rate = ChosenRate(init.calibration());
  return options.Validate();
}

v1::Schema InheritedSchema(const v1::Model& init, const v1::Schema& fresh) {
  v1::Schema schema = init.schema();
  schema.set_in_time_order(fresh.in_time_order());
  schema.set_group(fresh.group());
  schema.set_weight(fresh.weight());
  for (v1::Feature& feature : *schema.mutable_features()) {
    const auto same = std::ranges::find(fresh.features(), feature.name(), &v1::Feature::name);
    if (same == fresh.features().end()) continue;
    if (same->may_be_missing()) feature.set_may_be_missing(true);
    for (const double code : same->stand_ins()) {
      if (std::ranges::count(feature.stand_ins(), code) == 0) feature.add_stand_ins(code);
    }
  }
  for (const std::string& spelling : fresh.na_values()) {
    if (std::ranges::count(schema.na_values(), spelling) == 0) schema.add_na_values(spelling);
  }
  return schema;
}

absl::Status InheritStages(const v1::Model& init, const TrainingSet& set, v1::Model& model) {
  constexpr size_t kRows = 1000;
  *model.mutable_stages() = init.stages();
  if (init.has_dispersion()) {
    *model.mutable_dispersion() = init.dispersion();
    *model.mutable_noise_variance() = init.noise_variance();
  }
  if (GaussianTargets(init.schema()) == 0) return absl::OkStatus();
  Random random(model.training().options().seed());
  const Indices rows = set.Choose(kRows, random);
  const Network network(init);
  Tape tape(Tape::Mode::kValues);
  const Var mean = network.Forward(tape.Constant(set.Inputs(rows)), Draws(0)).mean;
  FARPOINT_RETURN_IF_ERROR(tape.status());
  const Matrix errors = (set.Targets(rows) - mean.value()).array().square().colwise().mean();
  for (int t = 0; t < init.noise_variance_size(); ++t) {
    model.add_noise_variance(std::max(init.noise_variance(t), errors(0, t)));
  }
  return absl::OkStatus();
}

}  // namespace farpoint
