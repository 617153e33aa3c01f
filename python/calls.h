// What every call from Python needs: its options, its errors, its notes and Ctrl-C.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>
#include <utility>
#include <vector>

#include "base/interrupt.h"
#include "data/read/row_reader.h"
#include "farpoint/predictions.h"
#include "farpoint/status.h"

namespace farpoint::python {

namespace py = pybind11;

// Raises the exception that suits a status, unless it is OK. Any thread state will do.
void Check(const absl::Status& status);

template <typename T>
T Checked(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// While it lives, other Python threads run, and Ctrl-C raises KeyboardInterrupt.
class Unlocked {
 public:
  Unlocked();

 private:
  py::gil_scoped_release released_;
  Interruptible interruptible_;
};

// The value of `work()`, a StatusOr, which runs unlocked.
template <typename Work>
auto Released(const Work& work) {
  const Unlocked unlocked;
  return Checked(work());
}

// Hands a note to Python. Any thread state will do.
void Tell(const std::string& note);

// Sets `field` from a keyword argument, unless that is absent or None.
template <typename T>
void Take(const py::dict& options, const char* name, T& field) {
  const py::handle value = PyDict_GetItemString(options.ptr(), name);
  if (!value || value.is_none()) return;
  try {
    field = value.cast<T>();
  } catch (const py::cast_error&) {
    throw py::type_error(absl::StrCat(name, "= cannot be ", std::string(py::repr(value))));
  }
}

// The argument's place among `choices`, from 1, or 0 if it is absent.
int TakeChoice(const py::dict& options, const char* name, const std::vector<std::string>& choices);

// `decimal` and `date_order`.
void TakeSpelling(const py::dict& options, std::optional<DecimalMark>& decimal,
                  v1::DateOrder& order);

// `costs` and `review_cost`.
void TakeCosts(const py::dict& options, PredictOptions& asked);

int ThreadsOf(const py::dict& options);

}  // namespace farpoint::python
