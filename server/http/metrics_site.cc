#include "server/http/metrics_site.h"

#include <algorithm>
#include <utility>

namespace farpoint::server {

HttpSite MetricsSite(std::function<std::string()> metrics, std::function<bool()> ready) {
  return [metrics = std::move(metrics), ready = std::move(ready)](
             const HttpHead& head, MemoryBudget::Share& memory) -> HttpRoute {
    const auto page = [](int status, std::string text) {
      return HttpResponse{status, std::move(text), "text/plain; version=0.0.4; charset=utf-8"};
    };
    const std::string path = head.path();
    if (path == "/healthz") return page(200, "alive\n");
    if (path == "/readyz") return ready() ? page(200, "ready\n") : page(503, "not ready\n");
    if (path != "/metrics") {
      return page(404,
                  "farpoint has /metrics, /healthz and /readyz here; predictions are on the ports "
                  "of --listen and --http-listen\n");
    }
    std::string text = metrics();
    // However large a page is, there is room for one.
    const absl::Status room = memory.Hold(std::min(text.size(), memory.limit() / 2));
    return room.ok() ? page(200, std::move(text)) : HttpError(room);
  };
}

}  // namespace farpoint::server
