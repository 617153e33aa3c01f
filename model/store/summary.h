#pragma once

#include "farpoint/v1/model.pb.h"

namespace farpoint {

// As in "2048 rows (+0.113 nats a row)".
std::string Describe(const v1::Choice& choice);

v1::ModelSummary Summarize(const v1::Model& model);

}  // namespace farpoint
