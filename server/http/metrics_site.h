#pragma once

#include "server/core/call.h"
#include "server/http/message.h"

namespace farpoint::server {

// The page of metrics. Only an authenticated caller gets those with training values.
absl::StatusOr<HttpResponse> MetricsPage(const Backend& backend, bool authenticated,
                                         MemoryBudget::Share& memory);

// What --metrics-listen serves: /metrics, /healthz and /readyz. `backend` must outlive it.
HttpSite MetricsSite(const Backend& backend);

}  // namespace farpoint::server
