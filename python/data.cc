#include "python/data.h"

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "data/formats/arrow/arrow_source.h"
#include "data/formats/parquet/parquet.h"
#include "data/read/column_source.h"
#include "data/read/typed_cells.h"

namespace farpoint {

// Parquet goes through pyarrow, so that the process holds one Arrow and not two. This takes the
// place of the weak function in without_parquet.cc.
absl::Status ReadParquet(const std::string& path, ArrowArrayStream& stream) {
  namespace py = pybind11;
  const py::gil_scoped_acquire held;
  const py::object capsule =
      py::module_::import("farpoint._data").attr("parquet_stream")(py::bytes(path));
  void* exported = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (exported == nullptr) throw py::error_already_set();
  stream = std::exchange(*static_cast<ArrowArrayStream*>(exported), {});
  return absl::OkStatus();
}

}  // namespace farpoint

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
  return [cells = std::move(cells)](size_t row, CellBuffer& buffer) {
    if (row >= cells.size()) return kNullCell;
    if (IsUtf8(cells[row].text)) return cells[row];
    buffer.fault = "holds text that is not UTF-8";
    return kNullCell;
  };
}

CellReader CellsOf(const std::string& kind, const py::tuple& column, size_t rows) {
  if (kind == "cells") return Listed(column[3]);
  if (kind == "numbers") {
    return [numbers = Strided<double>(column[3], rows)](size_t row, CellBuffer&) {
      return Cell::Number(numbers[row]);
    };
  }
  const Strided<int64_t> values(column[3], rows);
  if (kind == "codes") {  // -1 is a gap.
    return [values, cells = Listed(column[4])](size_t row, CellBuffer& buffer) {
      return cells(values[row], buffer);
    };
  }
  // Ticks in UTC, how many make a second, and the same moments on the local clock, if there is one.
  const auto per_second = column[4].cast<int64_t>();
  const auto local =
      column[5].is_none() ? std::nullopt : std::optional(Strided<int64_t>(column[5], rows));
  return [=](size_t row, CellBuffer& buffer) {
    if (values[row] == INT64_MIN) return kNullCell;
    std::optional<int> offset;
    if (local) offset = ((*local)[row] - values[row]) / per_second;
    return TimeCell(values[row], per_second, offset, buffer.text);
  };
}

// `column` is its name, whether it is categorical, its kind, and what that kind holds.
SourceColumn ColumnOf(const py::tuple& column, size_t rows) {
  const auto name = column[0].cast<std::string>(), kind = column[2].cast<std::string>();
  if (kind == "refused") return {.name = name, .refusal = column[3].cast<std::string>()};
  return {name, CellsOf(kind, column, rows), column[1].cast<bool>()};
}

}  // namespace

Paths PathsOf(const py::handle& data) {
  const auto parts = data.cast<py::tuple>();
  const auto kind = parts[0].cast<std::string>();
  if (kind == "files") return parts[1].cast<std::vector<std::string>>();

  const auto name = parts[1].cast<std::string>();
  Paths paths{name};
  if (kind == "arrow") {
    paths.in_memory = [name, export_stream = py::handle(parts[2])] {
      const py::gil_scoped_acquire held;
      const py::object capsule = export_stream();
      void* stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
      if (stream == nullptr) throw py::error_already_set();
      return Released([&] { return OpenArrow({name}, *static_cast<ArrowArrayStream*>(stream)); });
    };
    return paths;
  }
  const auto rows = parts[2].cast<size_t>();
  std::vector<SourceColumn> columns;
  for (const py::handle column : parts[3])
    columns.push_back(ColumnOf(column.cast<py::tuple>(), rows));
  paths.in_memory = [name, columns = std::move(columns), rows] {
    return std::make_unique<ColumnSource>(name, columns, rows);
  };
  return paths;
}

void TakeLabels(const py::dict& options, ReadOptions& read) {
  Take(options, "on", read.on);
  if (read.on.empty()) return Take(options, "labels", read.labels);
  const Paths table = PathsOf(options["labels"]);
  if (table.size() != 1) Check(Invalid("labels= takes one file"));
  read.labels = table.front();
  read.labels_in_memory = table.in_memory;
}

}  // namespace farpoint::python
