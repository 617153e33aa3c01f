#pragma once

#include <string>
#include <vector>

#include "base/destination.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint::cli {

// Points `destination` at --out, unless that is empty or "-". It may replace none of `inputs`.
// Ctrl-C or SIGTERM then removes the unfinished file.
absl::Status OpenOut(const std::string& out, const std::vector<std::string>& inputs,
                     Destination& destination);

// Saves a model that was made from `inputs` and from the model `older`, if any. If it replaces that
// one, the older file is kept as OUT.previous, a name that a server passes over. Returns the words
// that say so, or none.
absl::StatusOr<std::string> WriteModel(const v1::Model& model, const std::string& out,
                                       const std::string& older, std::vector<std::string> inputs);

}  // namespace farpoint::cli
