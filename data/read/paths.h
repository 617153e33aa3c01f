#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "data/table/text.h"

namespace farpoint {

class TableSource;

// The files of one data set, in order. "-" is standard input. One path converts to it.
struct Paths : std::vector<std::string> {
  Paths() = default;
  Paths(std::vector<std::string> paths) : vector(std::move(paths)) {}
  Paths(std::string path) : vector{std::move(path)} {}
  Paths(const char* path) : Paths(std::string(path)) {}
  // As in "a.csv", "standard input" or "a.csv and 2 more files".
  std::string name() const {
    const std::string first = empty() || front() == "-" ? "standard input" : front();
    return size() <= 1 ? first : first + " and " + Count(size() - 1, "more file");
  }

  // If set, it gives a table that is no file, such as a data frame, and the one path is its name.
  std::function<std::unique_ptr<TableSource>()> in_memory;
};

}  // namespace farpoint
