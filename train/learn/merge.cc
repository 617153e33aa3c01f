#include "train/learn/merge.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/option_name.h"
#include "data/table/clock.h"
#include "model/calibration/calibrate.h"
#include "model/drift/p_value_tally.h"
#include "train/optimise/budget.h"
#include "train/prepare/labels.h"
#include "train/prepare/outliers.h"
#include "train/prepare/warm_start.h"
#include "train/refine/kept_rows.h"

namespace farpoint {
namespace {

TrainOptions OptionsThatMade(const v1::Model& model, int threads) {
  const v1::TrainingOptions& old = model.training().options();
  TrainOptions options{.seed = old.seed() + model.training().rows_given(),
                       .threads = threads,
                       .split = model.schema().in_time_order() ? v1::SPLIT_LAST : v1::SPLIT_RANDOM,
                       .false_alarm_rate = ChosenRate(model.calibration()),
                       .ood_score = model.ood_score().kind(),
                       .plain = old.plain()};
  if (model.stages().empty()) return options;
  InheritShape(model, options);
  options.steps = BriefStepBudget(model);

  options.learning_rate = old.learning_rate();
  if (old.transform() != v1::TRANSFORM_UNSPECIFIED) options.transform = old.transform();
  if (!old.plain() && old.memory() != kDefaultMemoryRows) options.memory = old.memory();
  return options;
}

// Those of `rows` that equal no row before `first`, target and all.
Indices WithoutCopies(const Dataset& data, size_t first, Indices rows) {
  const auto content = [&](size_t i) {
    const auto bytes = [&](const Rows& table) {
      const double* values = table.values.data() + i * table.width;
      return std::string_view(reinterpret_cast<const char*>(values), table.width * sizeof(double));
    };
    return std::pair(bytes(data.inputs), bytes(data.targets));
  };
  std::set<decltype(content(0))> known;
  for (size_t i = 0; i < first; ++i) known.insert(content(i));
  std::erase_if(rows, [&](size_t i) { return known.contains(content(i)); });
  return rows;
}

// Those of `suspects` that are outliers beside the rows of `company`.
Indices OutliersAmong(const Dataset& data, const Indices& suspects, const Indices& company) {
  const Indices rows = Union(suspects, company);
  Dataset some = Subset(data, rows);
  Split inliers{AllRows(rows.size())};
  RemoveOutliers(some, {}, inliers);
  for (size_t& row : inliers.training) row = rows[row];
  // A sentinel that is new to the model became a gap only in the copy.
  for (int j = 0; j < data.schema.features_size(); ++j) {
    for (const double code : some.schema.features(j).stand_ins()) {
      if (std::ranges::count(data.schema.features(j).stand_ins(), code) > 0) continue;
      std::erase_if(inliers.training, [&](size_t row) { return data.inputs[row][j] == code; });
    }
  }
  return Without(suspects, inliers.training);
}

// A `share` of `rows`, as training would hold them out.
Indices HoldOut(const Prepared& job, const Indices& rows, double share) {
  TrainOptions options = job.options;
  options.holdout = share;
  const Split split = SplitRows(Subset(job.data, rows), options, false).value_or(Split());
  Indices held = Union(split.validation, split.calibration);
  for (size_t& row : held) row = rows[row];
  return held;
}

// The oldest rows of a held-out part make way, and are trained on. Of a series, only the newest say
// what the next will be like.
void Renew(const Indices& more, bool series, Indices& part) {
  constexpr size_t kMostHeld = 5000, kEnoughOfASeries = 200;
  if (more.empty()) return;
  part = Union(part, more);
  const size_t most =
      std::min(series ? std::max(kEnoughOfASeries, more.size()) : SIZE_MAX, kMostHeld);
  if (part.size() > most) part.erase(part.begin(), part.end() - static_cast<ptrdiff_t>(most));
}

// A tenth of the new rows validate and a tenth calibrate. A few rows are too dear for that, and
// may have been picked, so that they are no fair sample of what will come.
void SplitNewRows(const Indices& rows, Prepared& job) {
  constexpr size_t kLeastToSpare = 250;
  constexpr double kShare = 0.1;
  Split& split = job.split;
  const Indices all = split.all();
  const bool series = job.data.schema.in_time_order();
  if (rows.size() >= kLeastToSpare) {
    Renew(HoldOut(job, rows, kShare), series, split.calibration);
    if (!job.data.schema.targets().empty()) {
      Renew(HoldOut(job, Without(rows, split.calibration), kShare), series, split.validation);
    }
  }
  split.training = Without(all, Union(split.validation, split.calibration));
  // A row that only calibrated may lack its target.
  std::erase_if(split.training, [&](size_t row) { return job.origins.Number(row) == 0; });
}

// A model that was cross-fitted has seen all its rows. It is cross-fitted again, unless it has
// outgrown that, and then rows are held out from a new network.
void SplitAfresh(Prepared& job) {
  constexpr double kShare = 0.1;
  Indices own = job.split.all();
  std::erase_if(own, [&](size_t row) { return job.origins.Number(row) == 0; });
  Split& split = job.split = {own, {}, Without(job.split.all(), own)};
  job.cross_fit = SuitsCrossFitting(job.data.schema, own.size());
  if (job.cross_fit) return;
  split.validation = HoldOut(job, own, kShare);
  split.calibration =
      Union(split.calibration, HoldOut(job, Without(own, split.validation), kShare));
  split.training = Without(own, Union(split.validation, split.calibration));
  job.novel = Without(job.novel, Without(own, split.training));
}

// The new rows that are worth learning. A row is an outlier only if it is one both among the new
// rows and beside the old ones, since a new kind of row is the very thing to learn.
Indices SoundRows(const Prepared& job, const LearnJob& given, size_t first, bool too_familiar,
                  const Callbacks& callbacks) {
  const Indices all = Without(AllRows(job.data.inputs.size()), AllRows(first));
  Indices rows = too_familiar ? WithoutCopies(job.data, first, all) : all;
  if (rows.size() < all.size()) {
    callbacks.note("left out " + Count(all.size() - rows.size(), "row") + " that the model holds");
  }
  if (given.keep_wild || job.options.plain) return rows;
  Indices outliers = OutliersAmong(job.data, rows, {});
  if (!outliers.empty()) outliers = OutliersAmong(job.data, outliers, job.split.training);
  if (!outliers.empty()) {
    callbacks.note(absl::StrCat("set aside ", Count(outliers.size(), "wild row"), ", the first at ",
                                given.rows.origins.Place(outliers[0] - first),
                                "; " + OptionName("keep_wild") + " keeps them"));
  }
  return Without(rows, outliers);
}

}  // namespace

absl::StatusOr<Predictions> AnswerAsBefore(const Predictor& old, Dataset& data, ThreadPool& pool) {
  const auto forget = [](Rows& rows, size_t column, int known) {
    for (size_t i = 0; known > 0 && i < rows.size(); ++i) {
      if (rows[i][column] >= known) rows[i][column] = kUnseen;
    }
  };
  for (int j = 0; j < old.schema().features_size(); ++j) {
    forget(data.inputs, j, old.schema().features(j).categories_size());
  }
  forget(data.targets, 0, old.schema().classes_size());
  return old.Predict(data.inputs, {.allow_missing = true}, &pool);
}

absl::StatusOr<Prepared> Merge(const Predictor& old, const LearnJob& given, ThreadPool& pool,
                               const Callbacks& callbacks) {
  KeptDataset kept = KeptDatasetOf(old.model());
  Prepared job{.options = OptionsThatMade(old.model(), given.threads),
               .data_hash = old.model().training().data_hash(),
               .data = std::move(kept.data),
               .split = std::move(kept.split),
               .novel = std::move(kept.novel),
               .faults = std::move(kept.faults)};
  FARPOINT_RETURN_IF_ERROR(At("the model's options are damaged", job.options.Validate()));
  for (const uint64_t number : kept.numbers) job.origins.rows.push_back({0, 0, number});
  Append(given.faults, job.faults);
  std::vector<double>& faults = job.faults.values;
  faults.erase(faults.begin(), faults.end() - static_cast<ptrdiff_t>(std::min(
                                                  faults.size(), kMostFaults * job.faults.width)));

  const bool cross_fitted = old.model().training().options().folds() > 0;
  if (given.rows.data.inputs.size() > 0) {
    if (!job.data.metadata.groups.empty() && given.rows.data.metadata.groups.empty()) {
      callbacks.note(
          "warning: the model's rows came in groups, and these count as independent; name their "
          "groups with " +
          OptionName("group"));
    }
    const size_t first = job.data.inputs.size();
    job.data.schema = given.rows.data.schema;
    Append(given.rows.data, job.data);
    const uint64_t earlier = old.model().training().rows_given();
    for (size_t i = 0; i < given.rows.data.inputs.size(); ++i)
      job.origins.rows.push_back({0, 0, earlier + given.rows.origins.Number(i)});
    Dataset asked = given.rows.data;
    FARPOINT_ASSIGN_OR_RETURN(const Predictions answers, AnswerAsBefore(old, asked, pool));
    const bool too_familiar = JudgePValues(old.model(), answers).too_familiar();
    Indices rows = SoundRows(job, given, first, too_familiar, callbacks);
    if (!given.trust_labels) {
      FARPOINT_ASSIGN_OR_RETURN(LabelCheck check, CheckLabels(old.model(), given.rows.data, answers,
                                                              LabelCheck::Use::kChangeModel));
      for (size_t& row : check.left_out) row += first;
      if (!given.keep_wild) rows = Without(rows, check.left_out);
      std::ranges::for_each(check.notes, callbacks.note);
    }
    if (rows.empty()) return Invalid("no row is left to learn");
    job.split.training = Union(job.split.training, rows);
    if (!job.forward() && !cross_fitted) SplitNewRows(rows, job);
    for (const size_t row : Without(rows, Union(job.split.validation, job.split.calibration))) {
      if (answers.is_ood[row - first] == 1) job.novel.push_back(row);
    }
  }
  if (job.data.schema.in_time_order())
    job.data.metadata.times = Clock(job.data.schema).Times(job.data.inputs);
  if (job.forward()) {
    // All its rows are trained on, but for those that only calibrated.
    Split& split = job.split;
    split = {split.all()};
    std::erase_if(split.training, [&](size_t row) { return job.origins.Number(row) == 0; });
  }
  if (cross_fitted) SplitAfresh(job);
  job.validation = Subset(job.data, job.split.validation);
  job.calibration = Subset(job.data, job.split.calibration);
  return job;
}

}  // namespace farpoint
