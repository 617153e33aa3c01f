#pragma once

#include "server/core/call.h"
#include "server/http/message.h"

namespace farpoint::server {

// What --http-listen serves: /v1, the Open Inference Protocol under /v2, /metrics and
// /openapi.json. `backend` must outlive it.
HttpSite ApiSite(const Backend& backend);

}  // namespace farpoint::server
