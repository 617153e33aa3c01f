#pragma once

#include <functional>
#include <string>

#include "server/http/message.h"

namespace farpoint::server {

// What --metrics-listen serves: /metrics, /healthz and /readyz. No token is needed.
HttpSite MetricsSite(std::function<std::string()> metrics, std::function<bool()> ready);

}  // namespace farpoint::server
