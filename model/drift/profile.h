// What a model remembers of each input and of its own predictions, to tell drift by.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/drift/bins.h"

namespace farpoint {

// Profiles the features over the training `rows` of `data`, which are in time order if it is a
// series.
v1::Profile FitProfile(const Dataset& data, std::span<const size_t> rows);

// Adds the answers to the calibration rows. Answers to the training rows would be too good.
void ProfilePredictions(const Predictions& held_out, v1::Model& model);

// The model's schema must be valid.
absl::Status ValidateProfile(const v1::Model& model);

// The profiled columns of a valid model. An identifier is not one, and format 1 has none.
std::vector<Bins> FeatureBins(const v1::Model& model);
std::vector<Bins> PredictionBins(const v1::Model& model);

// What PredictionBins count of an answered row: a target's mean; or else the predicted class, and
// then each class's probability.
double PredictedValue(const Predictions& answers, size_t row, size_t index);

}  // namespace farpoint
