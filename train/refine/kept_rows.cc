#include "train/refine/kept_rows.h"

#include <algorithm>
#include <cmath>

#include "model/calibration/calibrate.h"
#include "model/gp/tensors.h"
#include "train/refine/refine.h"

namespace farpoint {
namespace {

Rows ToRows(const v1::Tensor& tensor, size_t width) {
  return {width, {tensor.values().begin(), tensor.values().end()}};
}

void StoreRows(const Rows& rows, size_t count, v1::Tensor* tensor) {
  Store(Matrix::Map(rows.values.data(), count, rows.width), tensor);
}

size_t MostTrainingRows(const v1::Schema& schema) {
  constexpr size_t kValues = size_t{1} << 20;
  return std::min<size_t>(kDefaultMemoryRows,
                          kValues / (schema.features_size() + schema.targets_size()));
}

// Evenly spaced rows of a held-out part; enough for the rate, however wide they are.
Indices Thinned(const Indices& rows, const v1::Schema& schema, double false_alarm_rate) {
  const size_t most = std::max<size_t>(MostTrainingRows(schema) / 4, 2 / false_alarm_rate);
  Indices some(std::min(most, rows.size()));
  for (size_t i = 0; i < some.size(); ++i) some[i] = rows[i * rows.size() / some.size()];
  return some;
}

// Adds rows that only calibrate, each in a group of its own.
void AddCalibrationRows(const Dataset& data, double false_alarm_rate, KeptDataset& kept) {
  const Indices usable = UsableRows(data, std::nullopt).value_or(Indices());
  Dataset more = Subset(data, Thinned(usable, data.schema, false_alarm_rate));
  const size_t count = more.inputs.size();
  more.targets.width = kept.data.targets.width;
  more.targets.values.resize(count * kept.data.targets.width, kMissing);
  more.metadata = {};
  for (size_t i = 0; i < count; ++i) {
    kept.split.calibration.push_back(kept.numbers.size());
    kept.numbers.push_back(0);
  }
  Append(more, kept.data);
}

// Stores the rows that are in some part of the split.
void StoreKept(const KeptDataset& kept, v1::Model& model) {
  const Split& split = kept.split;
  const Indices rows = split.all();
  const Dataset data = Subset(kept.data, rows);
  v1::KeptRows& stored = *model.mutable_kept_rows();
  stored.Clear();
  StoreRows(data.inputs, rows.size(), stored.mutable_inputs());
  StoreRows(data.targets, rows.size(), stored.mutable_targets());
  StoreRows(kept.faults, kept.faults.size(), stored.mutable_faults());
  for (const size_t row : rows) {
    const auto in = [&](const Indices& part) { return std::ranges::binary_search(part, row); };
    stored.add_numbers(kept.numbers[row]);
    stored.add_roles(in(split.calibration)
                         ? in(split.validation) ? v1::ROW_ROLE_HELD_OUT : v1::ROW_ROLE_CALIBRATION
                     : in(split.validation) ? v1::ROW_ROLE_VALIDATION
                     : in(kept.novel)       ? v1::ROW_ROLE_NOVEL
                                            : v1::ROW_ROLE_UNSPECIFIED);
    if (!kept.data.targets.weights.empty()) stored.add_weights(kept.data.targets.weight(row));
    if (!kept.data.metadata.groups.empty()) stored.add_groups(kept.data.metadata.groups[row]);
  }
}

}  // namespace

KeptDataset KeptDatasetOf(const v1::Model& model) {
  const v1::KeptRows& stored = model.kept_rows();
  const size_t width = RowWidth(model.schema());
  KeptDataset kept{.data = {model.schema(),
                            ToRows(stored.inputs(), width),
                            ToRows(stored.targets(), model.schema().targets_size()),
                            {.groups = {stored.groups().begin(), stored.groups().end()}}},
                   .numbers = {stored.numbers().begin(), stored.numbers().end()},
                   .faults = ToRows(stored.faults(), width)};
  kept.data.targets.weights.assign(stored.weights().begin(), stored.weights().end());
  for (int i = 0; i < stored.roles_size(); ++i) {
    const auto is = [&](auto... roles) { return ((stored.roles(i) == roles) || ...); };
    if (is(v1::ROW_ROLE_UNSPECIFIED, v1::ROW_ROLE_NOVEL)) kept.split.training.push_back(i);
    if (is(v1::ROW_ROLE_VALIDATION, v1::ROW_ROLE_HELD_OUT)) kept.split.validation.push_back(i);
    if (is(v1::ROW_ROLE_CALIBRATION, v1::ROW_ROLE_HELD_OUT)) kept.split.calibration.push_back(i);
    if (is(v1::ROW_ROLE_NOVEL)) kept.novel.push_back(i);
  }
  return kept;
}

void KeepRows(const Prepared& job, const TrainingSet& set, v1::Model& model) {
  const v1::Schema& schema = model.schema();
  const bool shareable =
      job.options.memory == 0 && job.options.ood_score == v1::OOD_SCORE_KIND_ENTROPY;
  if (schema.has_image() || shareable) return;
  const double rate = job.options.false_alarm_rate.value_or(kDefaultFalseAlarmRate);
  Split parts{ChooseRows(job, set, MostTrainingRows(schema)),
              Thinned(job.split.validation, schema, rate),
              Thinned(job.split.calibration, schema, rate)};
  std::ranges::sort(parts.training);
  parts.training = Without(parts.training, job.split.validation);

  // The same parts, as places among the rows that are kept.
  const Indices rows = parts.all();
  KeptDataset kept{.data = Subset(job.data, rows), .faults = job.faults};

  for (size_t i = 0; i < rows.size(); ++i) {
    const auto place = [&](const Indices& from, Indices& to) {
      if (std::ranges::binary_search(from, rows[i])) to.push_back(i);
    };
    place(parts.training, kept.split.training);
    place(parts.validation, kept.split.validation);
    place(parts.calibration, kept.split.calibration);
    place(job.novel, kept.novel);
    kept.numbers.push_back(job.origins.Number(rows[i]));
  }
  if (job.split.calibration.empty()) AddCalibrationRows(job.calibration, rate, kept);
  StoreKept(kept, model);
}

void KeepCalibrationRows(const Dataset& data, v1::Model& model) {
  if (!model.has_kept_rows()) return;
  KeptDataset kept = KeptDatasetOf(model);
  Split& split = kept.split;
  const bool targets = data.targets.width == kept.data.targets.width;
  // Rows of the training data go on to validate, and those of an earlier calibration are dropped.
  Indices own = split.calibration;
  std::erase_if(own, [&](size_t row) { return kept.numbers[row] == 0; });
  split.calibration = targets ? Indices() : own;
  if (targets) split.validation = Union(split.validation, own);
  AddCalibrationRows(data, model.calibration().false_alarm_rate(), kept);
  StoreKept(kept, model);
}

}  // namespace farpoint
