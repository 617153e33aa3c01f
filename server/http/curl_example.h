#pragma once

#include <string>

#include "server/net/secrets.h"
#include "server/options.h"
#include "server/repository/served_model.h"

namespace farpoint::server {

// A shell command that asks `model` about a made-up row, over HTTP at `address`. It names the
// token's file, and never holds the token. `tls` may be null.
std::string CurlExample(const ServedModel& model, const std::string& address,
                        const ServerOptions& options, const Tls* tls);

}  // namespace farpoint::server
