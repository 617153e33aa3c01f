#pragma once

#include "farpoint/v1/model.pb.h"

namespace farpoint {

// As in "2048 rows (fits 1.12 times as well)": a validation row's target is that much likelier.
std::string Describe(const v1::Choice& choice);

v1::ModelSummary Summarize(const v1::Model& model);

}  // namespace farpoint
