// What stands behind farpoint.Predictor.
#pragma once

#include <memory>
#include <utility>

#include "base/access.h"
#include "data/table/row_decoder.h"
#include "farpoint/predictor.h"
#include "python/calls.h"

namespace farpoint::python {

struct Model {
  explicit Model(std::shared_ptr<const Predictor> made, Access from = {})
      : predictor(std::move(made)),
        sources(std::move(from)),
        strict(predictor->schema(), false),
        lenient(predictor->schema(), true) {}

  std::shared_ptr<const Predictor> predictor;
  Access sources;  // Of the files that it was made from.
  // Without and with allow_missing. They cost more to make than a row does to answer.
  RowDecoder strict, lenient;
};

// Of those of `tables` that are files, and of the `older` model's sources.
Access SourcesOf(const std::vector<Paths>& tables, const Model* older);

// The answers' columns, as farpoint/_answers.py takes them.
py::tuple Predict(const Model& model, const py::object& data, const py::dict& options);

std::unique_ptr<Model> Train(const py::object& data, const py::dict& options);

// The new model, and how its scores changed.
py::tuple Learn(const Model& model, const py::dict& options);

}  // namespace farpoint::python
