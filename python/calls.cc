#include "python/calls.h"

#include <algorithm>
#include <vector>

#include "base/range.h"
#include "data/table/timestamp.h"
#include "farpoint/thread_pool.h"

namespace farpoint::python {
namespace {

py::object Messages(const char* function) {
  return py::module_::import("farpoint._messages").attr(function);
}

void HandleSignals() {
  const py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

void Check(const absl::Status& status) {
  if (status.ok()) return;
  const py::gil_scoped_acquire held;
  Messages("fail")(py::bytes(std::string{status.message()}));
}

void Tell(const std::string& note) {
  const py::gil_scoped_acquire held;
  Messages("tell")(py::bytes(note));
}

Unlocked::Unlocked() : interruptible_(HandleSignals) {}

int TakeChoice(const py::dict& options, const char* name, const std::vector<std::string>& choices) {
  std::optional<std::string> value;
  Take(options, name, value);
  if (!value) return 0;
  const auto found = std::ranges::find(choices, *value);
  if (found == choices.end()) Check(Invalid(name, "= must be one of ", QuoteList(choices)));
  return found - choices.begin() + 1;
}

void TakeSpelling(const py::dict& options, std::optional<DecimalMark>& decimal,
                  v1::DateOrder& order) {
  if (const int mark = TakeChoice(options, "decimal", {"point", "comma"})) {
    decimal = mark == 1 ? DecimalMark::kPoint : DecimalMark::kComma;
  }
  if (const int place = TakeChoice(options, "date_order", {"dmy", "mdy", "ymd"})) {
    order = kDateOrders[place - 1];
  }
}

void TakeCosts(const py::dict& options, PredictOptions& asked) {
  Take(options, "costs", asked.costs);
  Take(options, "review_cost", asked.review_cost);
}

int ThreadsOf(const py::dict& options) {
  static const int cores = AvailableCores();
  std::optional<int> threads;
  Take(options, "threads", threads);
  Check(CheckRange("threads", threads, 1, 1024));
  return threads.value_or(cores);
}

}  // namespace farpoint::python
