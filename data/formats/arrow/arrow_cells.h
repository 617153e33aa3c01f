// The cells of one Arrow array. The layouts are those of Arrow's columnar format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "data/formats/arrow/arrow_abi.h"
#include "data/read/column_source.h"

namespace farpoint {

// `array` must outlive the reader. It is empty for a type that is no cell, such as a list.
CellReader ArrowCells(const ArrowSchema& type, const ArrowArray& array);

// See TableSource::ArrowFormat.
std::string FormatOfCopy(const ArrowSchema& type);

bool IsArrowList(const ArrowSchema& type);

// Where one list's items are in the child array.
struct ListItems {
  int64_t first, count;
};

// Nothing for a null.
std::optional<ListItems> ItemsOf(const ArrowSchema& type, const ArrowArray& lists, size_t row);

}  // namespace farpoint
