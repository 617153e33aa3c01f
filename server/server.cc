#include "server/server.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/address.h"
#include "server/core/call.h"
#include "server/core/periodic.h"
#include "server/grpc/server.h"
#include "server/http/api.h"
#include "server/http/curl_example.h"
#include "server/http/metrics_site.h"
#include "server/http/server.h"
#include "server/net/listener.h"
#include "server/net/worker_pool.h"

namespace farpoint::server {
namespace {

// The metrics port has room of its own, so that probes are answered whatever fills the others.
constexpr size_t kProbeConnections = 64, kProbeThreads = 4;
constexpr size_t kOwnFiles = 64;  // Models, logs, and what the event loops hold.

size_t ConnectionLimit(const MemoryPlan& plan) {
  const size_t files = RaiseFileLimit();
  return std::min(plan.connections, files - std::min(kProbeConnections + kOwnFiles, 3 * files / 4));
}

void WarnIfExposed(const ServerOptions& options) {
  if (IsLoopback(options.listen) &&
      (options.http_listen.empty() || IsLoopback(options.http_listen))) {
    return;
  }
  if (options.tls_cert.empty()) {
    spdlog::warn(
        "listening beyond loopback without TLS, so rows and tokens travel in the clear; "
        "see --tls-cert");
  }
  if (options.token_file.empty() && options.tls_client_ca.empty()) {
    spdlog::warn(
        "listening beyond loopback without authentication, so anyone who can connect is "
        "answered; see --token-file and --tls-client-ca");
  }
}

class RunningServer final : public Server {
 public:
  explicit RunningServer(ServerOptions options) : options_(std::move(options)) {}

  ~RunningServer() override {
    if (listening_) Drain();
    // These go first, since a probe may be asking the other ports whether they accept.
    metrics_port_.reset();
    probes_.reset();
  }

  absl::Status Open() {
    FARPOINT_ASSIGN_OR_RETURN(secrets_, Secrets::Open(options_));
    FARPOINT_ASSIGN_OR_RETURN(repository_,
                              Repository::Open(options_.models, options_.limits.model_bytes));
    FARPOINT_ASSIGN_OR_RETURN(Observers observers, StartObservers(options_));
    engine_ = std::make_unique<Engine>(options_.limits, options_.threads, std::move(observers));
    backend_.emplace(Backend{options_, *repository_, *secrets_, *engine_, memory_, connections_,
                             unknown_model_, [this] { return Ready(); }});
    FARPOINT_RETURN_IF_ERROR(ServeMetrics());
    FARPOINT_RETURN_IF_ERROR(ServeGrpc());
    if (!options_.http_listen.empty()) FARPOINT_RETURN_IF_ERROR(ServeHttp());
    listening_ = true;

    WarnIfExposed(options_);
    const char* const security = secrets_->tls() ? " with TLS" : "";
    spdlog::info("callers can make the server hold {} MiB, on up to {} connections",
                 options_.limits.memory() >> 20, connections_.limit());
    spdlog::info("metrics are at http://{}/metrics", metrics_port_->address());
    if (http_port_) spdlog::info("serving HTTP on {}{}", http_port_->address(), security);
    spdlog::info("serving gRPC on {}{}", grpc_port_->address(), security);
    ShowExample();
    poller_ = Periodically(options_.poll_interval, [this] {
      secrets_->Poll();
      repository_->Poll();
      ShowExample();
      return options_.poll_interval;
    });
    return absl::OkStatus();
  }

  std::string address() const override { return grpc_port_->address(); }
  std::string metrics_address() const override { return metrics_port_->address(); }
  std::string http_address() const override { return http_port_ ? http_port_->address() : ""; }

 private:
  void Drain() {
    listening_ = false;
    poller_.request_stop();
    spdlog::info("draining for up to {} s",
                 (options_.drain_delay + options_.drain_timeout).count());
    std::this_thread::sleep_for(options_.drain_delay);
    using WallClock = std::chrono::system_clock;
    const auto deadline =
        WallClock::now() + std::chrono::duration_cast<WallClock::duration>(options_.drain_timeout);
    grpc_port_->Close();
    if (http_) {
      http_port_->Close();
      http_->Refuse();
    }
    grpc_->Drain(deadline);
    if (http_) http_->Drain(deadline);
    spdlog::info("stopped");
  }

  absl::Status ServeMetrics() {
    probes_.emplace(HttpServer::Options{.site = MetricsSite(*backend_),
                                        .memory = scrape_memory_,
                                        .max_threads = kProbeThreads,
                                        .transfer_timeout = options_.transfer_timeout,
                                        .idle_timeout = options_.idle_timeout});
    FARPOINT_ASSIGN_OR_RETURN(
        metrics_port_, Listener::Open({.flag = "--metrics-listen",
                                       .address = options_.metrics_listen,
                                       .connections = probe_connections_,
                                       .adopt = std::bind_front(&HttpServer::Adopt, &*probes_)}));
    return absl::OkStatus();
  }

  absl::Status ServeGrpc() {
    grpc_ = GrpcServer::Start(*backend_, plan_.grpc_buffers);
    FARPOINT_ASSIGN_OR_RETURN(grpc_port_,
                              Listener::Open({.flag = "--listen",
                                              .address = options_.listen,
                                              .connections = connections_,
                                              .adopt = [this](int socket, const std::string&) {
                                                grpc_->Adopt(socket);
                                              }}));
    return absl::OkStatus();
  }

  absl::Status ServeHttp() {
    http_.emplace(
        HttpServer::Options{.site = ApiSite(*backend_),
                            .memory = memory_,
                            .secrets = secrets_.get(),
                            .max_body_bytes = options_.limits.message_bytes,
                            .max_threads = options_.limits.requests_in_flight + kSpareThreads,
                            .transfer_timeout = options_.transfer_timeout,
                            .idle_timeout = options_.idle_timeout});
    FARPOINT_ASSIGN_OR_RETURN(
        http_port_, Listener::Open({.flag = "--http-listen",
                                    .address = options_.http_listen,
                                    .connections = connections_,
                                    .adopt = std::bind_front(&HttpServer::Adopt, &*http_)}));
    return absl::OkStatus();
  }

  bool Ready() const {
    return listening_ && !repository_->catalog()->models.empty() && !memory_.exhausted() &&
           grpc_port_->accepting() && (!http_port_ || http_port_->accepting());
  }

  // Once, for the first model that there is.
  void ShowExample() {
    const auto catalog = repository_->catalog();
    if (!http_port_ || catalog->models.empty() || std::exchange(example_shown_, true)) return;
    const Catalog::Model& model = catalog->models.begin()->second;
    spdlog::info("try: {}", CurlExample(*model.versions.at(model.default_version),
                                        http_port_->address(), options_, secrets_->tls().get()));
  }

  const ServerOptions options_;
  const MemoryPlan plan_{options_.limits.memory()};
  MemoryBudget memory_{plan_.requests}, scrape_memory_{plan_.scrapes};
  Connections connections_{ConnectionLimit(plan_)}, probe_connections_{kProbeConnections};
  const RequestMetrics unknown_model_{"", ""};
  std::atomic<bool> listening_ = false;
  bool example_shown_ = false;
  // Each uses those above it.
  std::unique_ptr<Secrets> secrets_;
  std::unique_ptr<Repository> repository_;
  std::unique_ptr<Engine> engine_;
  std::optional<Backend> backend_;
  std::unique_ptr<GrpcServer> grpc_;
  std::optional<HttpServer> http_, probes_;
  std::unique_ptr<Listener> grpc_port_, http_port_, metrics_port_;
  std::jthread poller_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  FARPOINT_RETURN_IF_ERROR(Validate(options));
  static std::once_flag once;
  std::call_once(once, TuneAllocator);
  auto server = std::make_unique<RunningServer>(options);
  FARPOINT_RETURN_IF_ERROR(server->Open());
  return server;
}

}  // namespace farpoint::server
