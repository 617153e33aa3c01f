#pragma once

#include <string>

#include "farpoint/client.h"
#include "jobs/answerer.h"

namespace farpoint::cli {

// `model` is a file or, if `connection` names a server, NAME[@VERSION]. One version answers the
// whole run, even if the server gets a newer one meanwhile.
absl::StatusOr<Answerer> OpenAnswerer(const std::string& model, const ClientOptions& connection,
                                      ThreadPool& pool);

}  // namespace farpoint::cli
