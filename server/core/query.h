// What the codecs make of a request, in either protocol.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "server/repository/served_model.h"

namespace farpoint::server {

// Measured before the rows are decoded, so that the limits apply before memory is allocated.
struct RequestSize {
  size_t rows = 0;
  size_t name_bytes = 0;    // Of its columns' names, as NameBytes counts them.
  size_t echoed_bytes = 0;  // Of the IDs and errors that its reply repeats.
};

// A request that has been routed to a model and decoded for it.
struct Query {
  ModelHandle model;
  PredictOptions options;
  Rows rows;
  std::vector<std::string> ids;  // One for each row, or none.
};

}  // namespace farpoint::server
