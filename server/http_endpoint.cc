#include "server/http_endpoint.h"

#include <civetweb.h>

#include <array>
#include <string_view>

namespace farpoint::server {
namespace {

struct Page {
  int status;
  std::string text;
};

Page PageAt(std::string_view path, const HttpEndpoint::Sources& sources) {
  if (path == "/metrics") return {200, sources.metrics()};
  if (path == "/healthz") return {200, "alive\n"};
  if (path == "/readyz") return sources.ready() ? Page{200, "ready\n"} : Page{503, "not ready\n"};
  return {404, "farpoint has /metrics, /healthz and /readyz here; predictions are over gRPC\n"};
}

int Respond(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const Page page = PageAt(request.local_uri ? request.local_uri : "",
                           *static_cast<const HttpEndpoint::Sources*>(request.user_data));
  mg_printf(connection,
            "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
            "Content-Length: %zu\r\nConnection: close\r\n\r\n",
            page.status, mg_get_response_code_text(connection, page.status), page.text.size());
  if (std::string_view(request.request_method) != "HEAD") {
    mg_write(connection, page.text.data(), page.text.size());
  }
  return page.status;
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpEndpoint>> HttpEndpoint::Start(const std::string& address,
                                                                  Sources sources) {
  [[maybe_unused]] static const unsigned features = mg_init_library(0);
  std::unique_ptr<HttpEndpoint> endpoint(new HttpEndpoint(std::move(sources)));
  mg_callbacks callbacks{};
  callbacks.begin_request = Respond;
  std::array<const char*, 7> options = {"listening_ports",    address.c_str(), "num_threads", "8",
                                        "request_timeout_ms", "5000",          nullptr};
  endpoint->context_ = mg_start(&callbacks, &endpoint->sources_, options.data());
  if (!endpoint->context_) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address, ": the port is in use, or the address is not ",
                     "this machine's; choose another with --metrics-listen"));
  }
  return endpoint;
}

HttpEndpoint::~HttpEndpoint() {
  if (context_) mg_stop(context_);
}

int HttpEndpoint::port() const {
  mg_server_port port{};
  mg_get_server_ports(context_, 1, &port);
  return port.port;
}

}  // namespace farpoint::server
