// A caller's data, in the forms to which farpoint/_data.py reduces it.
#pragma once

#include "model/io/paths.h"
#include "python/calls.h"

namespace farpoint::python {

// `data` is ("files", paths), ("arrow", name, capsule) or ("columns", name, rows, columns). The
// result needs no GIL, and can be read once, while `data` lives.
Paths PathsOf(const py::handle& data);

}  // namespace farpoint::python
