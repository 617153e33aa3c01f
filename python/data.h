// A caller's data, in the forms to which farpoint/_data.py reduces it.
#pragma once

#include "data/read/paths.h"
#include "python/calls.h"

namespace farpoint::python {

// `data` is ("files", paths), ("columns", name, rows, columns), or ("arrow", name, a function that
// exports a stream). The result needs no GIL, and can be read while `data` lives.
Paths PathsOf(const py::handle& data);

// The options `labels` and `on`. With `on`, the labels are data as above.
void TakeLabels(const py::dict& options, ReadOptions& read);

}  // namespace farpoint::python
