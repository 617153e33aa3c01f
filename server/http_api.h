#pragma once

#include <functional>
#include <string>

#include "server/call.h"
#include "server/http.h"

namespace farpoint::server {

// What --http-listen serves: /v1, the Open Inference Protocol under /v2, and /openapi.json.
// `backend` must outlive it.
HttpSite ApiSite(const Backend& backend);

// What --metrics-listen serves: /metrics, /healthz and /readyz. No token is needed.
HttpSite MetricsSite(std::function<std::string()> metrics, std::function<bool()> ready);

}  // namespace farpoint::server
