#include <chrono>
#include <cmath>
#include <tuple>

#include "base/files.h"
#include "jobs/learning.h"
#include "jobs/training.h"
#include "python/data.h"
#include "python/model.h"

namespace farpoint::python {
namespace {

ColumnOptions ColumnOptionsOf(const py::dict& options) {
  ColumnOptions columns;
  Take(options, "target", columns.targets);
  Take(options, "features", columns.features);
  Take(options, "ignore", columns.ignore);
  Take(options, "categorical", columns.categorical);
  Take(options, "allow_missing", columns.allow_missing);
  Take(options, "na_values", columns.na_values);
  Take(options, "not_na", columns.not_na);
  Take(options, "group", columns.group);
  Take(options, "embedding", columns.embedding);
  TakeSpelling(options, columns.decimal, columns.date_order);
  if (const int task = TakeChoice(options, "task", {"regression", "classification"})) {
    columns.task = task == 1 ? v1::TASK_REGRESSION : v1::TASK_CLASSIFICATION;
  }
  return columns;
}

TrainOptions TrainOptionsOf(const py::dict& options) {
  TrainOptions train{.threads = ThreadsOf(options)};
  Take(options, "family", train.family);
  Take(options, "layers", train.layers);
  Take(options, "width", train.width);
  Take(options, "inducing", train.inducing);
  Take(options, "samples", train.samples);
  Take(options, "patch", train.patch);
  Take(options, "stride", train.stride);
  Take(options, "mean_function", train.mean_function);
  Take(options, "bound", train.bound);
  Take(options, "steps", train.steps);
  Take(options, "batch", train.batch);
  Take(options, "restarts", train.restarts);
  Take(options, "learning_rate", train.learning_rate);
  Take(options, "seed", train.seed);
  Take(options, "holdout", train.holdout);
  Take(options, "split", train.split);
  Take(options, "false_alarm_rate", train.false_alarm_rate);
  Take(options, "ood_score", train.ood_score);
  Take(options, "plain", train.plain);
  Take(options, "keep_wild", train.keep_wild);
  Take(options, "transform", train.transform);
  Take(options, "memory", train.memory);
  return train;
}

TrainingExtras ExtrasOf(const py::dict& options) {
  TrainingExtras extras{.chose_ood_score = !options["ood_score"].is_none()};
  Take(options, "checkpoint", extras.checkpoint);
  Take(options, "calibration_labels", extras.calibration_labels);
  if (!extras.checkpoint.empty()) Check(CheckWritable(extras.checkpoint));
  if (!options["calibration"].is_none()) extras.calibration = PathsOf(options["calibration"]);
  if (!options["init"].is_none()) {
    extras.init = options["init"].cast<const Model&>().predictor->model();
  }
  return extras;
}

// The option `progress(step, steps)` is called up to ten times a second.
Callbacks CallbacksOf(const py::dict& options) {
  using Clock = std::chrono::steady_clock;
  const py::handle show = options["progress"];
  return {.note = Tell,
          .progress = [show, last = Clock::time_point()](const Progress& now) mutable {
            Interruptible::Poll();
            if (Clock::now() - last < std::chrono::milliseconds(100)) return true;
            last = Clock::now();
            const py::gil_scoped_acquire held;
            show(now.step, now.steps);
            return true;
          }};
}

// For each score: the rows that it is about, its name, and its value before and after.
using Changes = std::vector<std::tuple<std::string, std::string, double, double>>;

Changes ChangesOf(const Learned& learned) {
  Changes changes;
  const auto add = [&](const char* rows, const Learned::Change& change) {
    if (change.after.rows == 0) return;
    const auto before = NamedScores(learned.model.schema(), change.before);
    const auto after = NamedScores(learned.model.schema(), change.after);
    for (size_t i = 0; i < after.size(); ++i) {
      if (std::isnan(after[i].second)) continue;
      changes.emplace_back(rows, after[i].first, before[i].second, after[i].second);
    }
  };
  add(learned.absorbed ? "new, all learned" : "new", learned.new_rows);
  add("old", learned.old_rows);
  add("faults", learned.faults);
  return changes;
}

}  // namespace

py::tuple Learn(const Model& model, const py::dict& options) {
  LearningRequest request{.threads = ThreadsOf(options)};
  if (!options["data"].is_none()) request.data = PathsOf(options["data"]);
  if (!options["faults"].is_none()) request.faults = PathsOf(options["faults"]);
  Take(options, "group", request.group);
  Take(options, "keep_wild", request.keep_wild);
  Take(options, "labels", request.read.labels);
  TakeSpelling(options, request.read.decimal, request.read.date_order);
  const Callbacks callbacks = CallbacksOf(options);
  TuneAllocatorForTraining();

  Learned learned = Released([&] {
    return farpoint::Learn(Checked(ReadUpdate(model.predictor->model(), request, Tell)), callbacks);
  });
  const Changes changes = ChangesOf(learned);
  auto predictor = Released([&] { return Predictor::Create(std::move(learned.model)); });
  return py::make_tuple(std::make_unique<Model>(std::move(predictor)), changes);
}

std::unique_ptr<Model> Train(const py::object& data, const py::dict& options) {
  TrainingRequest request{PathsOf(data), "", ColumnOptionsOf(options), TrainOptionsOf(options)};
  Take(options, "labels", request.labels);
  Take(options, "max_rows", request.max_rows);
  Check(request.Validate());
  TrainingExtras extras = ExtrasOf(options);
  Callbacks callbacks = CallbacksOf(options);
  callbacks.checkpoint = extras.checkpoint;
  TuneAllocatorForTraining();

  const Unlocked unlocked;
  TableReport report;
  TrainJob job = Checked(ReadJob(request, std::move(extras), Tell, report));
  for (const std::string& note : NotesOnUnusedColumns(report)) Tell(note);
  Trained trained = Checked(farpoint::Train(std::move(job), callbacks));
  return std::make_unique<Model>(Checked(Predictor::Create(std::move(trained.model))));
}

}  // namespace farpoint::python
