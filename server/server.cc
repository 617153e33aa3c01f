#include "server/server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "grpc/health/v1/health.pb.h"
#include "model/base/credentials.h"
#include "server/engine.h"
#include "server/http_endpoint.h"
#include "server/periodic.h"
#include "server/repository.h"
#include "server/services.h"

namespace farpoint::server {
namespace {

// Beyond the limits, for probes and for refusing calls.
constexpr int kSpareThreads = 64;
// gRPC's buffers for all connections together, in messages of the largest size.
constexpr size_t kBufferedMessages = 32, kLeastBufferBytes = size_t{256} << 20;

void SetUpGrpc() {
  // Debian builds Abseil with this debugging aid on, and it takes a global lock in gRPC's mutexes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::EnableDefaultHealthCheckService(true);
  // gRPC's health service brings no descriptor, and without one grpcurl cannot call it.
  grpc::health::v1::HealthCheckRequest::descriptor();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  gpr_set_log_function([](gpr_log_func_args* entry) { spdlog::debug("{}", entry->message); });
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(const ServerOptions& options) {
  if (options.tls_cert.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls(
      options.tls_client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                    : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  auto& pair = tls.pem_key_cert_pairs.emplace_back();
  FARPOINT_ASSIGN_OR_RETURN(pair.cert_chain, ReadCertificates(options.tls_cert));
  FARPOINT_ASSIGN_OR_RETURN(pair.private_key, ReadPrivateKey(options.tls_key));
  FARPOINT_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadCertificates(options.tls_client_ca));
  return grpc::SslServerCredentials(tls);
}

// Each call has a thread to itself, which answers a small request with no hand-over at all.
void Configure(const Limits& limits, grpc::ServerBuilder& builder) {
  const int threads = static_cast<int>(limits.requests_in_flight + limits.streams) + kSpareThreads;
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(threads);
  quota.Resize(std::max(kBufferedMessages * limits.message_bytes, kLeastBufferBytes));
  builder.SetResourceQuota(quota);
  // By default all but two idle threads end, and a busy server starts one for most calls.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kSpareThreads);
  builder.SetMaxReceiveMessageSize(static_cast<int>(limits.message_bytes));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 2 * threads);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Pings find callers that vanished with a stream open. Callers may ping too, even when idle.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 300'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
}

void WarnIfExposed(const ServerOptions& options) {
  if (IsLoopback(options.listen)) return;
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

}  // namespace

class Server::Parts {
 public:
  explicit Parts(ServerOptions options) : options_(std::move(options)) {}

  absl::Status Start() {
    FARPOINT_ASSIGN_OR_RETURN(const auto credentials, Credentials(options_));
    FARPOINT_ASSIGN_OR_RETURN(const std::string token, ReadToken(options_.token_file));
    FARPOINT_ASSIGN_OR_RETURN(repository_,
                              Repository::Open(options_.models, options_.limits.model_bytes));
    FARPOINT_ASSIGN_OR_RETURN(
        auto flagged, FlaggedSample::Start(options_.flagged_rows, options_.flagged_rows_bytes));
    engine_ = std::make_unique<Engine>(options_.limits, options_.threads, std::move(flagged));
    const auto ready = [this] { return Ready(); };
    services_ = MakeServices(
        {*repository_, *engine_, unknown_model_, ready, token, options_.limits.streams});

    FARPOINT_ASSIGN_OR_RETURN(
        http_, HttpEndpoint::Start(options_.metrics_listen, {[this] { return Metrics(); }, ready}));
    metrics_address = absl::StrCat(HostOf(options_.metrics_listen), ":", http_->port());
    FARPOINT_RETURN_IF_ERROR(Listen(credentials));
    listening_ = true;
    ReportHealth();
    poller_ = Periodically(options_.poll_interval, [this] {
      repository_->Poll();
      ReportHealth();
      return options_.poll_interval;
    });

    WarnIfExposed(options_);
    spdlog::info("metrics are at http://{}/metrics", metrics_address);
    spdlog::info("serving gRPC on {}{}", address, options_.tls_cert.empty() ? "" : " with TLS");
    return absl::OkStatus();
  }

  void Drain() {
    listening_ = false;
    grpc_->GetHealthCheckService()->Shutdown();
    poller_.request_stop();
    spdlog::info("draining for up to {} s",
                 (options_.drain_delay + options_.drain_timeout).count());
    std::this_thread::sleep_for(options_.drain_delay);
    using Clock = std::chrono::system_clock;
    grpc_->Shutdown(Clock::now() +
                    std::chrono::duration_cast<Clock::duration>(options_.drain_timeout));
    spdlog::info("stopped");
  }

  std::string address, metrics_address;

 private:
  absl::Status Listen(const std::shared_ptr<grpc::ServerCredentials>& credentials) {
    grpc::ServerBuilder builder;
    Configure(options_.limits, builder);
    for (const auto& service : services_) builder.RegisterService(service.get());
    int port = 0;
    builder.AddListeningPort(options_.listen, credentials, &port);
    grpc_ = builder.BuildAndStart();
    if (grpc_) {
      address = absl::StrCat(HostOf(options_.listen), ":", port);
      return absl::OkStatus();
    }
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", options_.listen,
        ": the port is in use, or the address is not this machine's; choose another with --listen",
        options_.tls_cert.empty() ? "" : ". If it is free, --tls-key does not fit --tls-cert"));
  }

  bool Ready() const { return listening_ && !repository_->catalog()->models.empty(); }

  void ReportHealth() {
    const bool ready = Ready();
    if (std::exchange(reported_ready_, ready) == ready) return;
    for (const char* service :
         {"", "farpoint.v1.PredictionService", "inference.GRPCInferenceService"}) {
      grpc_->GetHealthCheckService()->SetServingStatus(service, ready);
    }
  }

  std::string Metrics() const {
    std::vector<MetricSet> sets = repository_->catalog()->metrics;
    sets.push_back(unknown_model_.set());
    return Exposition(sets);
  }

  const ServerOptions options_;
  const RequestMetrics unknown_model_{"", ""};
  std::atomic<bool> listening_ = false;
  std::optional<bool> reported_ready_;
  // Each uses those above it.
  std::unique_ptr<Repository> repository_;
  std::unique_ptr<Engine> engine_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<HttpEndpoint> http_;
  std::unique_ptr<grpc::Server> grpc_;
  std::jthread poller_;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  FARPOINT_RETURN_IF_ERROR(Validate(options));
  static std::once_flag once;
  std::call_once(once, SetUpGrpc);
  auto parts = std::make_unique<Parts>(options);
  FARPOINT_RETURN_IF_ERROR(parts->Start());
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() { parts_->Drain(); }

const std::string& Server::address() const { return parts_->address; }
const std::string& Server::metrics_address() const { return parts_->metrics_address; }

}  // namespace farpoint::server
