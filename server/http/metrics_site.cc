#include "server/http/metrics_site.h"

#include <algorithm>
#include <utility>

namespace farpoint::server {
namespace {

HttpResponse TextPage(int status, std::string text) {
  return {status, std::move(text), "text/plain; version=0.0.4; charset=utf-8"};
}

// This port has no TLS, so a caller's only proof is the token.
absl::StatusOr<HttpResponse> Scrape(const Backend& backend, const HttpHead& head,
                                    MemoryBudget::Share& memory) {
  if (backend.options.token_file.empty()) {
    return MetricsPage(backend, backend.options.tls_client_ca.empty(), memory);
  }
  const std::optional<std::string_view> header = head.header("authorization");
  if (header) FARPOINT_RETURN_IF_ERROR(backend.secrets.Authenticate(header));
  return MetricsPage(backend, header.has_value(), memory);
}

}  // namespace

absl::StatusOr<HttpResponse> MetricsPage(const Backend& backend, bool authenticated,
                                         MemoryBudget::Share& memory) {
  const auto catalog = backend.repository.catalog();
  std::vector<MetricSet> sets = catalog->metrics;
  if (authenticated) std::ranges::copy(catalog->private_metrics, std::back_inserter(sets));
  sets.push_back(backend.unknown_model.set());
  sets.push_back(ServerGauge("farpoint_ready",
                             "1 while the server listens, and has a model and room for a request.",
                             backend.ready()));
  sets.push_back(ServerGauge("farpoint_metrics_withheld",
                             "1 if this page lacks the series that need authentication.",
                             !authenticated));
  std::string text = Exposition(sets);
  // However large a page is, there is room for one.
  FARPOINT_RETURN_IF_ERROR(memory.Hold(std::min(text.size(), memory.limit() / 2)));
  return TextPage(200, std::move(text));
}

HttpSite MetricsSite(const Backend& backend) {
  return [&backend](const HttpHead& head, MemoryBudget::Share& memory) -> HttpRoute {
    const std::string path = head.path();
    if (path == "/healthz") return TextPage(200, "alive\n");
    if (path == "/readyz") {
      return backend.ready() ? TextPage(200, "ready\n") : TextPage(503, "not ready\n");
    }
    if (path != "/metrics") {
      return TextPage(404,
                      "farpoint has /metrics, /healthz and /readyz here; predictions are on the "
                      "ports of --listen and --http-listen\n");
    }
    absl::StatusOr<HttpResponse> page = Scrape(backend, head, memory);
    return page.ok() ? *std::move(page) : HttpError(page.status());
  };
}

}  // namespace farpoint::server
