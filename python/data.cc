#include "python/data.h"

#include <cstring>
#include <memory>
#include <vector>

#include "model/io/arrow_source.h"
#include "model/io/column_source.h"
#include "model/io/typed_cells.h"

namespace farpoint::python {
namespace {

// A NumPy vector, seen through the buffer protocol, which does not change with NumPy's version.
template <typename T>
class Strided {
 public:
  Strided(const py::handle& array, size_t rows) {
    const py::buffer_info info = py::reinterpret_borrow<py::buffer>(array).request();
    if (info.ndim != 1 || info.itemsize != sizeof(T) || info.shape[0] != rows) {
      throw py::value_error("a column is not a vector with a value for each row");
    }
    first_ = static_cast<const char*>(info.ptr);
    stride_ = info.strides[0];
  }

  T operator[](size_t row) const {
    T value;
    std::memcpy(&value, first_ + static_cast<ptrdiff_t>(row) * stride_, sizeof(T));
    return value;
  }

 private:
  const char* first_;
  ptrdiff_t stride_;
};

// A cell from a float, a str, or UTF-8 bytes. Its text stays in the object.
Cell CellOf(const py::handle& value) {
  if (PyFloat_Check(value.ptr())) return Cell::Number(PyFloat_AsDouble(value.ptr()));
  return {value.cast<std::string_view>()};
}

CellReader Listed(const py::handle& values) {
  std::vector<Cell> cells;
  for (const py::handle value : values.cast<py::list>()) cells.push_back(CellOf(value));
  return [cells = std::move(cells)](size_t row, CellRoom& room) {
    if (row >= cells.size()) return kNullCell;
    if (IsUtf8(cells[row].text)) return cells[row];
    room.fault = "holds text that is not UTF-8";
    return kNullCell;
  };
}

// `column` is its name, whether it is categorical, its kind, and what that kind holds.
CellReader CellsOf(const py::tuple& column, size_t rows) {
  const auto kind = column[2].cast<std::string>();
  if (kind == "cells") return Listed(column[3]);
  if (kind == "numbers") {
    return [numbers = Strided<double>(column[3], rows)](size_t row, CellRoom&) {
      return Cell::Number(numbers[row]);
    };
  }
  const Strided<int64_t> values(column[3], rows);
  if (kind == "codes") {  // -1 is a gap.
    return [values, cells = Listed(column[4])](size_t row, CellRoom& room) {
      return cells(values[row], room);
    };
  }
  // Ticks in UTC, how many make a second, and the same moments on the local clock, if there is one.
  const auto per_second = column[4].cast<int64_t>();
  const auto local =
      column[5].is_none() ? std::nullopt : std::optional(Strided<int64_t>(column[5], rows));
  return [=](size_t row, CellRoom& room) {
    if (values[row] == INT64_MIN) return kNullCell;
    std::optional<int> offset;
    if (local) offset = ((*local)[row] - values[row]) / per_second;
    return TimeCell(values[row], per_second, offset, room.text);
  };
}

}  // namespace

Paths PathsOf(const py::handle& data) {
  const auto parts = data.cast<py::tuple>();
  const auto kind = parts[0].cast<std::string>();
  if (kind == "files") return parts[1].cast<std::vector<std::string>>();

  const auto name = parts[1].cast<std::string>();
  auto source = std::make_shared<std::unique_ptr<TableSource>>();
  if (kind == "arrow") {
    void* stream = PyCapsule_GetPointer(py::object(parts[2]).ptr(), "arrow_array_stream");
    if (!stream) throw py::error_already_set();
    *source = Released([&] { return OpenArrow({name}, *static_cast<ArrowArrayStream*>(stream)); });
  } else {
    const auto rows = parts[2].cast<size_t>();
    std::vector<SourceColumn> columns;
    for (const py::handle item : parts[3]) {
      const auto column = item.cast<py::tuple>();
      SourceColumn& added = columns.emplace_back(SourceColumn{column[0].cast<std::string>()});
      added.categorical = column[1].cast<bool>();
      if (column[2].cast<std::string>() == "refused") {
        added.refusal = column[3].cast<std::string>();
      } else {
        added.read = CellsOf(column, rows);
      }
    }
    *source = std::make_unique<ColumnSource>(name, std::move(columns), rows);
  }
  Paths paths{name};
  paths.in_memory = [source] { return std::move(*source); };
  return paths;
}

}  // namespace farpoint::python
