// What stands behind farpoint.Predictor.
#pragma once

#include <memory>
#include <utility>

#include "data/table/row_decoder.h"
#include "farpoint/predictor.h"
#include "python/calls.h"

namespace farpoint::python {

struct Model {
  explicit Model(std::shared_ptr<const Predictor> made)
      : predictor(std::move(made)),
        strict(predictor->schema(), false),
        lenient(predictor->schema(), true) {}

  std::shared_ptr<const Predictor> predictor;
  // Without and with allow_missing. They cost more to make than a row does to answer.
  RowDecoder strict, lenient;
};

// The answers' columns, as farpoint/_answers.py takes them.
py::tuple Predict(const Model& model, const py::object& data, const py::dict& options);

std::unique_ptr<Model> Train(const py::object& data, const py::dict& options);

// The new model, and how its scores changed.
py::tuple Learn(const Model& model, const py::dict& options);

}  // namespace farpoint::python
