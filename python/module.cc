// farpoint._native. Its types are in farpoint/_native.pyi.
#include <nlohmann/json.hpp>

#include "farpoint/model_file.h"
#include "model/jobs/drift.h"
#include "model/jobs/testing.h"
#include "python/data.h"
#include "python/model.h"

namespace farpoint::python {
namespace {

std::unique_ptr<Model> Parse(const std::string& bytes) {
  const py::gil_scoped_release released;
  return std::make_unique<Model>(Checked(Predictor::Create(Checked(ParseModel(bytes)))));
}

std::unique_ptr<Model> Load(const std::string& path) {
  const py::gil_scoped_release released;
  return std::make_unique<Model>(Checked(Predictor::Load(path)));
}

void Save(const Model& model, const std::string& path) {
  const py::gil_scoped_release released;
  Check(SaveModel(model.predictor->model(), path));
}

TestRequest TestOf(const py::object& data, const py::dict& options) {
  TestRequest request{.data = PathsOf(data), .threads = ThreadsOf(options)};
  for (const py::handle table : options["ood"]) request.ood.push_back(PathsOf(table));
  Take(options, "labels", request.read.labels);
  TakeSpelling(options, request.read.decimal, request.read.date_order);
  return request;
}

std::string Evaluate(const Model& model, const py::object& data, const py::dict& options) {
  TestRequest request = TestOf(data, options);
  if (request.ood.empty()) request.read.targets = ReadOptions::Targets::kRequired;
  const py::gil_scoped_release released;
  const TestRun run = Checked(RunTest(model.predictor, request, {}, Tell));
  WarnOfTrainingRows(run, Tell);
  return ToText(EvaluationJson(model.predictor->schema(), run.test, run.unfamiliar), -1);
}

std::string Report(const Model& model, const py::object& data, const py::dict& options) {
  const TestRequest request = TestOf(data, options);
  std::string title, by;
  Take(options, "title", title);
  Take(options, "by", by);
  return Released([&] { return ReportPage(model.predictor, request, title, by, Tell); });
}

std::string Drift(const Model& model, const py::object& data, const py::dict& options) {
  DriftRequest request{.data = PathsOf(data), .threads = ThreadsOf(options)};
  double distance = kDefaultMinDistance;
  Take(options, "by", request.by);
  Take(options, "min_distance", distance);
  TakeSpelling(options, request.read.decimal, request.read.date_order);
  if (!(distance >= 0 && distance <= 1)) Check(Invalid("--min-distance must be from 0 to 1"));

  const py::gil_scoped_release released;
  const auto check = Checked(CheckDrift(*model.predictor, "the model", request, Tell));
  Json verdicts = Json::array();
  for (const auto& [key, tally] : check->groups()) {
    verdicts.push_back(request.by.empty() ? Json::object() : Json{{"group", key.name}});
    verdicts.back().update(VerdictJson(tally.Judge(distance)));
  }
  return ToText(request.by.empty() ? verdicts[0] : verdicts, -1);
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  py::class_<Model>(module, "Model", py::module_local())
      .def("serialize",
           [](const Model& model) { return py::bytes(SerializeModel(model.predictor->model())); })
      .def("summary",
           [](const Model& model) {
             return py::bytes(model.predictor->summary().SerializeAsString());
           })
      .def("inspect",
           [](const Model& model) { return ToText(SummaryJson(model.predictor->summary()), -1); })
      .def("save", Save)
      .def("predict", Predict)
      .def("evaluate", Evaluate)
      .def("drift", Drift)
      .def("report", Report);
  module.def("parse", Parse).def("load", Load).def("train", Train);
}

}  // namespace farpoint::python
