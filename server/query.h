#pragma once

#include "farpoint/predictions.h"
#include "farpoint/rows.h"

namespace farpoint::server {

// A request, as the predictor takes it.
struct Query {
  Rows rows;
  PredictOptions options;
};

}  // namespace farpoint::server
