// What the codecs make of a request, in either protocol.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "absl/functional/function_ref.h"
#include "data/read/row_reader.h"
#include "data/table/cell.h"
#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "server/repository/served_model.h"

namespace farpoint::server {

// Measured before the rows are decoded, so that the limits apply before memory is allocated.
struct RequestSize {
  size_t rows = 0;
  size_t name_bytes = 0;    // Of its columns' names, as NameBytes counts them.
  size_t echoed_bytes = 0;  // Of the texts that its reply repeats, other than the rows' IDs.
};

// The rows of a request as its caller sent them, with the columns that the model does not use.
struct SentRows {
  using Visitor = absl::FunctionRef<void(const std::string& column, const Cell& cell)>;

  // Visits each named cell of a row. Pixels have no names. It reads from the request.
  std::function<void(size_t row, Visitor visit)> for_each_cell;
  bool ragged = false;  // Rows may differ in their columns.
};

// A request that has been routed to a model and decoded for it.
struct Query {
  ModelHandle model;
  PredictOptions options;
  Rows rows;
  SentRows sent;
  Cells ids;              // One for each row, or none.
  std::string id_column;  // The name that the caller has for them, if any.
};

// Takes the IDs from `id_column`, or else from the column "id" or the model's own, if there is one.
void FindIds(Query& query);

}  // namespace farpoint::server
