#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "data/table/cell.h"
#include "farpoint/status.h"
#include "inference/inference.pb.h"

namespace farpoint::server {

// Gives a tensor's element by its index. An integer that a double would round is text in `scratch`.
using TensorElements = std::function<Cell(size_t index, std::string& scratch)>;

// Of the request's input `index`, which must have `count` elements. It reads from `request`.
absl::StatusOr<TensorElements> ElementsOf(const inference::ModelInferRequest& request, int index,
                                          size_t count);

}  // namespace farpoint::server
