// farpoint._native. Its types are in farpoint/_native.pyi.
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/files.h"
#include "base/option_name.h"
#include "base/range.h"
#include "farpoint/model_file.h"
#include "jobs/calibrating.h"
#include "jobs/drift.h"
#include "jobs/drift_parts.h"
#include "jobs/filter.h"
#include "jobs/learning.h"
#include "jobs/testing.h"
#include "model/calibration/conformal.h"
#include "python/data.h"
#include "python/model.h"

namespace farpoint::python {
namespace {

std::unique_ptr<Model> Parse(const std::string& bytes) {
  const Unlocked unlocked;
  return std::make_unique<Model>(Checked(Predictor::Create(Checked(ParseModel(bytes)))));
}

std::unique_ptr<Model> Load(const std::string& path) {
  const Unlocked unlocked;
  return std::make_unique<Model>(Checked(Predictor::Load(path)), Access(std::vector{path}));
}

void Save(const Model& model, const std::string& path) {
  const Unlocked unlocked;
  Check(WriteFileAtomically(path, SerializeModel(model.predictor->model()), model.sources));
}

TestRequest TestOf(const py::object& data, const py::dict& options) {
  TestRequest request{.data = PathsOf(data), .threads = ThreadsOf(options)};
  for (const py::handle table : options["ood"]) request.ood.push_back(PathsOf(table));
  Take(options, "allow_missing", request.options.allow_missing);
  TakeCosts(options, request.options);
  Take(options, "by", request.by);
  Take(options, "against_name", request.older_name);
  TakeLabels(options, request.read);
  Take(options, "trust_labels", request.trust_labels);
  if (!options["against"].is_none())
    request.older = options["against"].cast<const Model&>().predictor;
  TakeSpelling(options, request.read.decimal, request.read.date_order);
  return request;
}

std::string Evaluate(const Model& model, const py::object& data, const py::dict& options) {
  const TestRequest request = TestOf(data, options);
  return ToText(Released([&] { return farpoint::Evaluate(model.predictor, request, Tell); }), -1);
}

std::unique_ptr<Model> Recalibrate(const Model& model, const py::object& data,
                                   const py::dict& options) {
  const TestRequest request = TestOf(data, options);
  std::optional<double> rate;
  Take(options, "false_alarm_rate", rate);
  const Unlocked unlocked;
  Recalibrated fresh = Checked(RunCalibration(model.predictor, request, rate, Tell));
  return std::make_unique<Model>(Checked(Predictor::Create(std::move(fresh.model))),
                                 SourcesOf({request.data, request.read.labels}, &model));
}

std::string Report(const Model& model, const py::object& data, const py::dict& options) {
  const TestRequest request = TestOf(data, options);
  std::string title;
  Take(options, "title", title);
  return Released([&] { return ReportPage(model.predictor, request, title, Tell); });
}

std::string Drift(const Model& model, const py::object& data, const py::dict& options) {
  DriftRequest request{.data = PathsOf(data), .threads = ThreadsOf(options)};
  double distance = kDefaultMinDistance;
  Take(options, "by", request.by);
  Take(options, "ignore", request.ignore);
  Take(options, "allow_missing", request.allow_missing);
  Take(options, "min_distance", distance);
  Take(options, "summarise", request.summarise);
  Take(options, "merge", request.merge);
  TakeSpelling(options, request.read.decimal, request.read.date_order);
  if (!(distance >= 0 && distance <= 1)) Check(Invalid("--min-distance must be from 0 to 1"));

  const Unlocked unlocked;
  const auto check = Checked(CheckDrift(*model.predictor, "the model", request, Tell));
  if (request.summarise) {
    std::ostringstream lines;
    Check(WriteSummaries(*model.predictor, request, *check, lines));
    return lines.str();
  }
  Json verdicts = Json::array();
  for (const auto& [key, tally] : check->groups()) {
    verdicts.push_back(request.by.empty() ? Json::object() : Json{{"group", key.name}});
    verdicts.back().update(VerdictJson(check->Judge(tally, distance)));
  }
  return ToText(request.by.empty() ? verdicts[0] : verdicts, -1);
}

// The chosen rows' places, and with `keep` their columns' names and their cells.
py::tuple Choose(const Model& model, const py::object& data, const py::dict& options) {
  ReadOptions read{.targets = ReadOptions::Targets::kIgnored, .allow_missing = true};
  std::optional<int> count;
  Take(options, "rows", count);
  std::vector<std::string> keep;
  Take(options, "keep", keep);
  read.KeepAsTyped(std::move(keep));
  TakeSpelling(options, read.decimal, read.date_order);
  Check(CheckRange("rows", std::optional(count.value_or(0)), 1, kMostSelected));
  const Paths paths = PathsOf(data);
  ThreadPool pool(ThreadsOf(options));

  const auto reader =
      Released([&] { return RowReader::Open(paths, model.predictor->schema(), read); });
  const Selected selected =
      Released([&] { return SelectRows(*model.predictor, *reader, *count, pool, Tell); });
  std::vector<std::string_view> cells;
  for (size_t i = 0; i < selected.kept.size(); ++i) cells.push_back(selected.kept[i]);
  return py::make_tuple(selected.rows, reader->kept_columns(), cells);
}

// The rows that were passed, and those that were rejected.
std::pair<size_t, size_t> FilterFiles(const Model& model, const py::object& data,
                                      const py::dict& options) {
  FilterRequest request{.data = PathsOf(data)};
  Take(options, "out", request.out);
  Take(options, "rejected", request.rejected);
  Take(options, "false_alarm_rate", request.options.false_alarm_rate);
  Take(options, "allow_missing", request.options.allow_missing);
  TakeSpelling(options, request.read.decimal, request.read.date_order);
  Check(request.Validate());
  ThreadPool pool(ThreadsOf(options));

  const Unlocked unlocked;
  Destination passed, rejected;
  for (const auto& [path, file] :
       {std::pair(request.out, &passed), {request.rejected, &rejected}}) {
    if (path.empty()) continue;
    Check(CheckWritable(path, request.data));
    Check(file->Open(path, SourcesOf({request.data}, &model)));
  }
  const Filtered counts =
      Checked(Filter(LocalAnswerer(model.predictor, pool), request, passed, rejected, Tell));
  return {counts.passed, counts.flagged + counts.bad};
}

// The highest ood_score that is not flagged, or None for a model without a flag.
std::optional<double> Threshold(const Model& model) {
  const v1::Calibration& calibration = model.predictor->model().calibration();
  std::optional<double> highest;
  for (const double score : calibration.ood_scores()) {
    if (PValue(calibration, score) > calibration.false_alarm_rate()) highest = score;
  }
  return highest;
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  SetOptionStyle(OptionStyle::kKeyword);
  py::class_<Model>(module, "Model", py::module_local())
      .def("serialize",
           [](const Model& model) { return py::bytes(SerializeModel(model.predictor->model())); })
      .def("summary",
           [](const Model& model) {
             return py::bytes(model.predictor->summary().SerializeAsString());
           })
      .def("threshold", Threshold)
      .def("save", Save)
      .def("predict", Predict)
      .def("filter", FilterFiles)
      .def("evaluate", Evaluate)
      .def("drift", Drift)
      .def("calibrate", Recalibrate)
      .def("report", Report)
      .def("learn", Learn)
      .def("select", Choose);
  module.def("parse", Parse).def("load", Load).def("train", Train);
}

}  // namespace farpoint::python
