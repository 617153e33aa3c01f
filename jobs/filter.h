// `filter`: one pass that sends a table's ordinary records on as they came, and sets the rest
// aside.
#pragma once

#include <cstddef>
#include <string>

#include "base/destination.h"
#include "data/read/row_reader.h"
#include "jobs/answerer.h"
#include "jobs/note.h"

namespace farpoint {

struct FilterRequest {
  Paths data;
  std::string out;       // Empty for standard output.
  std::string rejected;  // Empty if those rows are only counted.
  ReadOptions read;      // Only how numbers and dates are spelt.
  PredictOptions options;

  // Checks that the files' names go together.
  absl::Status Validate() const;
};

struct Filtered {
  size_t rows() const { return passed + flagged + bad; }

  size_t passed = 0, flagged = 0, bad = 0;
  std::string first_error;
};

// `passed` and `rejected` are open on the request's files, and are committed once both are whole.
absl::StatusOr<Filtered> Filter(const Answerer& model, const FilterRequest& request,
                                Destination& passed, Destination& rejected, const Note& note);

}  // namespace farpoint
