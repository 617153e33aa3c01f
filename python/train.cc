#include <chrono>
#include <cmath>
#include <tuple>

#include "jobs/learning.h"
#include "jobs/training.h"
#include "model/store/enum_names.h"
#include "python/data.h"
#include "python/model.h"

namespace farpoint::python {
namespace {

TrainOptions TrainOptionsOf(const py::dict& given) {
  TrainOptions options{.threads = ThreadsOf(given)};
  ForEachOption(options, [&]<typename T>(const OptionInfo& info, T& field) {
    using Value = OptionValue<T>;
    if constexpr (std::is_enum_v<Value>) {
      const std::vector<std::string> names = EnumNames<Value>();
      if (const int place = TakeChoice(given, info.name, names))
        field = EnumNamed<Value>(names[place - 1]);
    } else {
      Take(given, info.name, field);
    }
  });
  Take(given, "labels", options.columns.labels);
  TakeSpelling(given, options.columns.decimal, options.columns.date_order);
  return options;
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

}  // namespace

Access SourcesOf(const std::vector<Paths>& tables, const Model* older) {
  Access sources = older == nullptr ? Access() : older->sources;
  for (const Paths& table : tables) {
    if (!table.in_memory) sources.Add(Access(table));
  }
  return sources;
}

py::tuple Learn(const Model& model, const py::dict& options) {
  LearningRequest request{.threads = ThreadsOf(options)};
  if (!options["data"].is_none()) request.data = PathsOf(options["data"]);
  if (!options["faults"].is_none()) request.faults = PathsOf(options["faults"]);
  Take(options, "group", request.group);
  Take(options, "keep_wild", request.keep_wild);
  Take(options, "trust_labels", request.trust_labels);
  TakeLabels(options, request.read);
  TakeSpelling(options, request.read.decimal, request.read.date_order);
  const Callbacks callbacks = CallbacksOf(options);
  Learned learned =
      Released([&] { return RunLearning(model.predictor->model(), request, callbacks); });
  py::list changes;
  for (const Learned::ScoreChange& change : learned.Changes()) {
    const char* remark = change.kind == "new" && change.learned ? ", all learned" : "";
    changes.append(py::make_tuple(change.kind + remark, change.score, change.before, change.after));
  }
  auto predictor = Released([&] { return Predictor::Create(std::move(learned.model)); });
  return py::make_tuple(std::make_unique<Model>(
                            std::move(predictor),
                            SourcesOf({request.data, request.faults, request.read.labels}, &model)),
                        changes);
}

std::unique_ptr<Model> Train(const py::object& data, const py::dict& options) {
  TrainRequest request{.data = PathsOf(data), .options = TrainOptionsOf(options)};
  if (!options["calibration"].is_none()) request.calibration = PathsOf(options["calibration"]);
  Take(options, "calibration_labels", request.calibration_labels);
  const auto* init = options["init"].cast<const Model*>();
  if (init != nullptr) request.init = init->predictor->model();
  Callbacks callbacks = CallbacksOf(options);
  Take(options, "checkpoint", callbacks.checkpoint);
  callbacks.sources =
      SourcesOf({request.data, request.calibration, request.options.columns.labels}, init);
  const Unlocked unlocked;
  Trained trained = Checked(RunTraining(std::move(request), callbacks));
  return std::make_unique<Model>(Checked(Predictor::Create(std::move(trained.model))),
                                 callbacks.sources);
}

}  // namespace farpoint::python
