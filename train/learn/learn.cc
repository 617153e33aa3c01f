#include "train/learn/learn.h"

#include <cmath>
#include <utility>

#include "base/option_name.h"
#include "model/explain/similar.h"
#include "model/features/fit.h"
#include "model/gp/tensors.h"
#include "model/store/envelope.h"
#include "train/cross_fit.h"
#include "train/learn/merge.h"
#include "train/learn/series.h"
#include "train/optimise/initialise.h"
#include "train/prepare/encoding.h"
#include "train/refine/refine.h"
#include "train/steps.h"

namespace farpoint {
namespace {

// The model without all that FitFlagAndCalibrate gives it.
v1::Model Unfinished(v1::Model model) {
  model.clear_kept_rows();
  model.clear_calibration();
  model.clear_forecast();
  model.clear_profile();
  model.mutable_ood_score()->Clear();
  model.mutable_ood_score()->set_kind(v1::OOD_SCORE_KIND_ENTROPY);
  return model;
}

// To the old network, a new category has the effect of any unseen one.
void GrowSchema(const v1::Schema& schema, v1::Model& model) {
  *model.mutable_schema() = schema;
  for (int j = 0; j < model.scaling().features_size(); ++j) {
    const int categories = schema.features(j).categories_size();
    for (v1::TargetEncoding& effect :
         *model.mutable_scaling()->mutable_features(j)->mutable_effects()) {
      if (categories == 0) continue;
      effect.mutable_values()->mutable_values()->Resize(categories, effect.elsewhere());
      effect.mutable_values()->set_columns(categories);
    }
  }
}

absl::StatusOr<Fitted> KeepNetwork(const v1::Model& old, const Prepared& job, ThreadPool& pool) {
  Fitted kept{Unfinished(old)};
  v1::Model& model = kept.model;
  GrowSchema(job.data.schema, model);
  // A wide table has imputation weights only for the features that had gaps.
  if (!std::ranges::equal(old.schema().features(), model.schema().features(), {},
                          &v1::Feature::may_be_missing, &v1::Feature::may_be_missing)) {
    FARPOINT_RETURN_IF_ERROR(FitImputation(job.data, job.split.training, *model.mutable_scaling()));
    if (job.options.plain) model.mutable_scaling()->clear_gap_deviations();
  }
  LiftPassedBounds(job, *model.mutable_scaling());
  model.clear_memory();
  model.clear_target_errors();
  model.clear_class_calibration();
  model.mutable_training()->clear_choices();
  for (const v1::Choice& choice : old.training().choices()) {
    if (choice.part() == "transform") *model.mutable_training()->add_choices() = choice;
  }
  TrainingSet set(job.data, job.split.training, model.scaling());
  set.Favour(job.novel);
  FARPOINT_ASSIGN_OR_RETURN(kept.validation, Refine(job, set, pool, model));
  return kept;
}

// The log-likelihood of all validation rows. If none of them is new, the unfamiliar new rows count
// too, although they were trained on: a candidate that cannot even repeat them has not learned.
absl::StatusOr<double> Evidence(const Fitted& candidate, const v1::Model& old, const Prepared& job,
                                ThreadPool& pool) {
  const size_t first_new = old.kept_rows().numbers_size();
  const double held_out = candidate.validation * static_cast<double>(job.split.validation.size());
  const Indices novel = Without(job.novel, AllRows(first_new));
  if (novel.empty() || job.split.validation.back() >= first_new) return held_out;
  FARPOINT_ASSIGN_OR_RETURN(const double mean,
                            MeanLogDensity(candidate.model, Subset(job.data, novel), pool));
  return held_out + mean * static_cast<double>(novel.size());
}

// Sets `update.refitted`.
absl::StatusOr<v1::Model> ChooseNetwork(const v1::Model& old, const Prepared& job, ThreadPool& pool,
                                        const Callbacks& callbacks, v1::Update& update) {
  constexpr double kLeastEvidence = 3;  // In nats.
  v1::TrainingCheckpoint checkpoint;
  absl::StatusOr<Fitted> fresh = FitNetwork(job, checkpoint, pool, callbacks);
  if (absl::IsCancelled(fresh.status())) return fresh.status();
  if (job.data.schema.classes_size() == old.schema().classes_size() &&
      old.training().options().folds() == 0 && !job.split.validation.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(Fitted kept, KeepNetwork(old, job, pool));
    FARPOINT_ASSIGN_OR_RETURN(const double of_kept, Evidence(kept, old, job, pool));
    if (!fresh.ok() ||
        !(Evidence(*fresh, old, job, pool).value_or(kMissing) - of_kept > kLeastEvidence)) {
      if (job.split.training.size() > 2 * old.training().rows()) {
        callbacks.note(
            "the rows have more than doubled since the network was fitted; training "
            "afresh on all your data is likely to be better");
      }
      return std::move(kept.model);
    }
  }
  FARPOINT_RETURN_IF_ERROR(fresh.status());
  update.set_refitted(true);
  callbacks.note(
      "the network no longer suited the rows, so it was fitted again, briefly, to those that the "
      "model holds; training afresh on all your data would be better still");
  return std::move(fresh->model);
}

absl::StatusOr<Trained> LearnRows(const v1::Model& old, const Prepared& job, ThreadPool& pool,
                                  const Callbacks& callbacks, v1::Update& update) {
  if (job.cross_fit) {
    update.set_refitted(true);
    FARPOINT_ASSIGN_OR_RETURN(Trained trained, CrossFit(old, job, pool, callbacks));
    if (job.calibration.inputs.size() == 0) return trained;
    return CalibrateOnHeldOut(std::move(trained.model), job, pool, callbacks);
  }
  FARPOINT_ASSIGN_OR_RETURN(
      v1::Model model, old.stages().empty() ? EncodedModel(job)
                       : update.rows() == 0 ? Unfinished(old)
                                            : ChooseNetwork(old, job, pool, callbacks, update));
  // The flag has no use for validation rows but to know them.
  const Indices known =
      Union(job.split.training, Without(job.split.validation, job.split.calibration));
  FARPOINT_RETURN_IF_ERROR(FitFlagAndProfile(job, known, model).status());
  return CalibrateOnHeldOut(std::move(model), job, pool, callbacks);
}

void RecordDescent(const v1::Training& old, const v1::Update& update, size_t offered,
                   v1::Training& training) {
  constexpr int kMostUpdates = 100;
  training.set_rows_given(old.rows_given() + static_cast<int64_t>(offered));
  auto& updates = *training.mutable_updates() = old.updates();
  *updates.Add() = update;
  if (updates.size() > kMostUpdates) updates.DeleteSubrange(0, updates.size() - kMostUpdates);
}

absl::StatusOr<Learned::Change> Compare(const Predictor& old, const Predictor& learned,
                                        Dataset data, ThreadPool& pool) {
  Learned::Change change;
  FARPOINT_ASSIGN_OR_RETURN(const Predictions after,
                            learned.Predict(data.inputs, {.allow_missing = true}, &pool));
  change.after = Score(learned.schema(), after, data.targets);
  FARPOINT_ASSIGN_OR_RETURN(const Predictions before, AnswerAsBefore(old, data, pool));
  change.before = Score(old.schema(), before, data.targets);
  return change;
}

}  // namespace

std::vector<Learned::ScoreChange> Learned::Changes() const {
  std::vector<ScoreChange> changes;
  const auto add = [&](const char* kind, const Change& change, bool learned) {
    const auto before = NamedScores(model.schema(), change.before);
    const auto after = NamedScores(model.schema(), change.after);
    for (size_t i = 0; change.after.rows > 0 && i < after.size(); ++i) {
      if (std::isnan(after[i].second)) continue;
      changes.push_back(
          {kind, change.after.rows, learned, after[i].first, before[i].second, after[i].second});
    }
  };
  add("new", new_rows, absorbed);
  add("old", old_rows, false);
  add("faults", faults, true);
  return changes;
}

absl::Status CheckCanLearn(const v1::Model& model) { return CheckKeptRows(model, "learn"); }

absl::StatusOr<Learned> Learn(LearnJob given, const Callbacks& callbacks) {
  FARPOINT_RETURN_IF_ERROR(CheckCanLearn(given.model));
  v1::Update update;
  update.set_rows(std::ssize(given.rows.data.inputs));
  update.set_faults(std::ssize(given.faults));
  if (update.rows() + update.faults() == 0) return Invalid("there are no rows to learn");
  if (update.faults() > 0 && given.model.ood_score().kind() == v1::OOD_SCORE_KIND_ENTROPY) {
    return Invalid(OptionName("ood_score", "entropy") +
                   " cannot learn faults; train with another score");
  }
  FARPOINT_ASSIGN_OR_RETURN(const auto old, Predictor::Create(std::move(given.model)));
  update.set_parent(old->summary().checksum());
  ThreadPool pool(given.threads);
  FARPOINT_ASSIGN_OR_RETURN(const Prepared job, Merge(*old, given, pool, callbacks));
  FARPOINT_ASSIGN_OR_RETURN(Trained trained,
                            job.forward() ? LearnSeries(*old, job, pool, callbacks)
                                          : LearnRows(old->model(), job, pool, callbacks, update));
  if (job.forward()) update.set_refitted(!old->model().stages().empty());
  trained.model.set_format_version(kFormatVersion);
  RecordDescent(old->model().training(), update, given.rows.offered,
                *trained.model.mutable_training());
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(trained.model));
  const Indices fresh =
      Without(job.split.calibration, AllRows(old->model().kept_rows().numbers_size()));
  const auto compare = [&](Dataset data) {
    return Compare(*old, *predictor, std::move(data), pool);
  };
  Learned learned{.model = std::move(trained.model), .absorbed = fresh.empty()};
  FARPOINT_ASSIGN_OR_RETURN(learned.new_rows,
                            compare(fresh.empty() ? given.rows.data : Subset(job.data, fresh)));
  FARPOINT_ASSIGN_OR_RETURN(learned.old_rows,
                            compare(Subset(job.data, Without(job.split.calibration, fresh))));
  FARPOINT_ASSIGN_OR_RETURN(learned.faults, compare({job.data.schema, given.faults}));
  return learned;
}

}  // namespace farpoint
