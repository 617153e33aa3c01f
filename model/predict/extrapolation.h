// Rows beyond the training rows: later in time, or further out.
#pragma once

#include "farpoint/v1/model.pb.h"
#include "model/likelihood/latents.h"

namespace farpoint {

// Sets the row's levels and its age, and weighs the network and the memory as the forecast says. A
// row without a time is taken to come later.
void Forecast(const v1::Model& model, double time, size_t row, Latents& f);

// Adds to the row's far variances.
void AddFarVariances(const v1::Model& model, size_t row, Latents& f);

}  // namespace farpoint
