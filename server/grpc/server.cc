#include "server/grpc/server.h"

#include <grpc/support/log.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/version_info.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"
#include "server/core/periodic.h"
#include "server/grpc/credentials.h"
#include "server/grpc/methods.h"
#include "server/net/worker_pool.h"

#if GRPC_CPP_VERSION_MINOR >= 65
#include "absl/log/globals.h"
#endif

namespace farpoint::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Seconds kBetweenSweeps{0.05};
// What callers without the token may have: health watches, and a few brief streams of reflection.
constexpr size_t kUnauthenticatedWatches = 1024, kUnauthenticatedReflections = 8;
constexpr size_t kUnauthenticatedBytes = size_t{256} << 10;
constexpr Seconds kUnauthenticatedTimeout{10};

void SetUpGrpc() {
  // Debian builds Abseil with this debugging aid on, and it takes a global lock in gRPC's mutexes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#if GRPC_CPP_VERSION_MINOR >= 65
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);  // Both libraries log through Abseil.
#else
  gpr_set_log_function([](gpr_log_func_args* entry) { spdlog::debug("{}", entry->message); });
  google::protobuf::SetLogHandler([](google::protobuf::LogLevel, const char*, int,
                                     const std::string& text) { spdlog::debug("{}", text); });
#endif
}

void Configure(const Limits& limits, size_t buffer_bytes, grpc::ServerBuilder& builder) {
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(buffer_bytes));
  builder.SetMaxReceiveMessageSize(static_cast<int>(limits.message_bytes));
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  // Probing would widen every stream's window to megabytes. Without it, a stream buffers 64 KiB
  // until it is read from.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(
      GRPC_ARG_MAX_CONCURRENT_STREAMS,
      2 * static_cast<int>(limits.requests_in_flight + limits.streams) + 128);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 30'000);
  // Pings find callers that vanished with a stream open. Callers may ping too, even when idle.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 300'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
}

// ADDRESS:PORT, from a URI such as ipv6:%5B::1%5D:4000.
std::string PeerOf(const grpc::ServerContext& context) {
  const std::string uri = context.peer();
  return absl::StrReplaceAll(uri.substr(uri.find(':') + 1), {{"%5B", "["}, {"%5D", "]"}});
}

std::optional<std::string_view> AuthorizationOf(const grpc::ServerContext& context) {
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return std::nullopt;
  return std::string_view(header->second.data(), header->second.size());
}

grpc::ByteBuffer ToBuffer(std::string bytes) {
  auto* owner = new std::string(std::move(bytes));
  const grpc::Slice slice(
      owner->data(), owner->size(), [](void* text) { delete static_cast<std::string*>(text); },
      owner);
  return {&slice, 1};
}

class Rpc;

class AsyncServer final : public GrpcServer {
 public:
  AsyncServer(const Backend& core, size_t buffer_bytes);
  ~AsyncServer() override { AsyncServer::Drain(std::chrono::system_clock::now()); }

  void Adopt(int socket) override {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = socket;
    connection.listener_fd = socket;  // Newer gRPC drops a connection that names no listener.
    acceptor->HandleNewConnection(&connection);
  }
  void Drain(std::chrono::system_clock::time_point deadline) override;

  // Waits for one more call.
  void Expect();
  void Remove(Rpc* rpc);

  const Backend& backend;
  Budget streams, unauthenticated_watches{kUnauthenticatedWatches},
      unauthenticated_reflections{kUnauthenticatedReflections};
  grpc::AsyncGenericService service;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  WorkerPool workers;

 private:
  void Loop();
  void Sweep();

  std::mutex mutex_;
  std::condition_variable emptied_;
  std::set<Rpc*> rpcs_;  // Owned. Guarded by mutex_.
  std::atomic<bool> draining_ = false;
  std::unique_ptr<grpc::Server> server_;
  std::jthread sweeper_;
};

// One call, as a chain of steps: Begin, then Read, Answer and Wrote for each request, and End. Each
// starts one operation, whose completion runs the next. A stream thus reads its next request only
// when the last reply has gone out.
class Rpc {
 public:
  // The tag of an operation.
  struct Step {
    // Written last and read first, so that ThreadSanitizer sees the order that gRPC's queue gives.
    std::atomic<Rpc*> rpc;
    void (Rpc::*run)(bool ok);
  };

  // The server's state, read once for a sweep of all calls.
  struct Conditions {
    Clock::time_point now;
    bool ready, draining, short_of_memory;
  };

  explicit Rpc(AsyncServer& server) : server_(server), backend_(server.backend) {}

  void Await() {
    context_.AsyncNotifyWhenDone(Tag(done_, &Rpc::Done));
    server_.service.RequestCall(&context_, &stream_, server_.queue.get(), server_.queue.get(),
                                Then(&Rpc::Begin));
  }

  // Runs concurrently with the steps, under the lock that keeps the call from being removed.
  void Sweep(const Conditions& conditions) {
    if (watching_) {
      if (gone_ || conditions.ready != told_ready_) {
        watching_ = false;
        gone_ ? Finish(absl::CancelledError("")) : Reply(watched_);
      } else if (conditions.draining) {
        watching_ = false;
        Finish(absl::UnavailableError("the server is stopping"));
      }
      return;
    }
    const Clock::time_point since = stalled_since_;
    if (since == kNotStalled) return;
    const Seconds stalled = conditions.now - since;
    if (authenticated_ ? conditions.short_of_memory && stalled > backend_.options.transfer_timeout
                       : stalled > kUnauthenticatedTimeout || ExceedsAllowedBytes()) {
      context_.TryCancel();
    }
  }

 private:
  static constexpr Clock::time_point kNotStalled = Clock::time_point::max();

  Step* Tag(Step& step, void (Rpc::*run)(bool)) {
    step.run = run;
    step.rpc = this;
    return &step;
  }

  Step* Then(void (Rpc::*run)(bool)) { return Tag(next_, run); }

  void Begin(bool ok) {
    if (!ok) return server_.Remove(this);  // The server has stopped, and Done will not run.
    server_.Expect();
    peer_ = PeerOf(context_);
    method_ = FindGrpcMethod(context_.method());
    absl::Status status = backend_.Admit(peer_, AuthorizationOf(context_));
    authenticated_ = status.ok();
    if (!method_) return Finish(absl::UnimplementedError("there is no such method"));
    if (status.ok() || !method_->counted) status = TakeSlot();
    if (!status.ok()) return Finish(Call(backend_, method_->counted, memory_).Finish(status));
    // A message can be of any size until it has arrived, so a probe without the token is
    // answered unread.
    !authenticated_ && method_->kind != GrpcMethod::Kind::kStream ? Reply("") : Read();
  }

  absl::Status TakeSlot() {
    if (authenticated_) FARPOINT_RETURN_IF_ERROR(own_memory_.Hold(2 * sizeof *this));
    if (method_->kind == GrpcMethod::Kind::kUnary || (authenticated_ && !method_->counted))
      return absl::OkStatus();
    Budget& slots = authenticated_ ? server_.streams
                    : method_->kind == GrpcMethod::Kind::kWatch
                        ? server_.unauthenticated_watches
                        : server_.unauthenticated_reflections;
    if (!slot_.emplace(slots).Take(1)) return Busy(slots.limit(), " streams");
    if (&slots == &server_.unauthenticated_reflections) {
      allowed_bytes_ = backend_.connections.BytesReceived(peer_) + kUnauthenticatedBytes;
    }
    return absl::OkStatus();
  }

  bool ExceedsAllowedBytes() const {
    return allowed_bytes_ && backend_.connections.BytesReceived(peer_) > *allowed_bytes_;
  }

  void Read() {
    // An authenticated stream may be idle between requests.
    stalled_since_ =
        !authenticated_ || method_->kind != GrpcMethod::Kind::kStream ? Clock::now() : kNotStalled;
    stream_.Read(&request_, Then(&Rpc::Answer));
  }

  void Answer(bool ok) {
    if (!ok) {
      return Finish(method_->kind == GrpcMethod::Kind::kStream
                        ? absl::OkStatus()
                        : Invalid("the call has no request"));
    }
    if (authenticated_) stalled_since_ = kNotStalled;
    Send(Respond([this](Call& call) -> absl::StatusOr<std::string> {
      FARPOINT_RETURN_IF_ERROR(memory_.Hold(request_.Length()));
      grpc::Slice slice;
      if (!request_.DumpToSingleSlice(&slice).ok()) return Invalid("the request cannot be read");
      request_.Clear();
      const std::string_view bytes(reinterpret_cast<const char*>(slice.begin()), slice.size());
      if (method_->kind == GrpcMethod::Kind::kWatch && bytes.size() < 256) watched_ = bytes;
      return method_->answer(call, bytes);
    }));
  }

  void Reply(std::string_view request) {
    Send(Respond([&](Call& call) { return method_->answer(call, request); }));
  }

  template <typename Body>
  absl::StatusOr<std::string> Respond(const Body& body) {
    if (method_->kind == GrpcMethod::Kind::kWatch) told_ready_ = backend_.ready();
    const WorkerPool::BusyScope busy(server_.workers);
    Call call(backend_, method_->counted, memory_,
              {context_.deadline(), [this] { return gone_.load(); }});
    absl::StatusOr<std::string> reply;
    FARPOINT_RETURN_IF_ERROR(call.Run([&] { return (reply = body(call)).status(); }));
    return reply;
  }

  void Send(absl::StatusOr<std::string> reply) {
    request_.Clear();
    memory_.KeepAtMost(reply.ok() ? reply->size() : 0);
    if (!reply.ok()) return Finish(reply.status());
    const grpc::ByteBuffer buffer = ToBuffer(*std::move(reply));
    stalled_since_ = Clock::now();
    if (method_->kind == GrpcMethod::Kind::kUnary) {
      stream_.WriteAndFinish(buffer, {}, grpc::Status::OK, Then(&Rpc::End));
    } else {
      stream_.Write(buffer, Then(&Rpc::Wrote));
    }
  }

  void Wrote(bool ok) {
    memory_.KeepAtMost(0);
    if (!ok) return Finish(absl::CancelledError(""));
    if (method_->kind == GrpcMethod::Kind::kStream) return Read();
    stalled_since_ = kNotStalled;
    watching_ = true;
  }

  void Finish(const absl::Status& status) {
    stalled_since_ = Clock::now();
    stream_.Finish({static_cast<grpc::StatusCode>(status.code()), absl::StrCat(status.message())},
                   Then(&Rpc::End));
  }

  void End(bool /*ok*/) {
    if (--awaited_ == 0) server_.Remove(this);
  }

  // gRPC runs it once the call has ended or been cancelled, whatever step is under way.
  void Done(bool ok) {
    gone_ = true;
    End(ok);
  }

  AsyncServer& server_;
  const Backend& backend_;
  MemoryBudget::Share own_memory_{backend_.memory}, memory_{backend_.memory};
  std::optional<Budget::Share> slot_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer request_;
  Step next_, done_;
  std::atomic<int> awaited_ = 2;  // End and Done.
  std::atomic<bool> gone_ = false;

  // Set by Begin, before the call first stalls.
  const GrpcMethod* method_ = nullptr;
  std::string peer_;
  bool authenticated_ = false;
  std::optional<uint64_t> allowed_bytes_;  // What an unauthenticated connection may receive in all.

  // Since when it has waited for its caller to send or to read.
  std::atomic<Clock::time_point> stalled_since_ = kNotStalled;

  // Between replies a watch has no pending operation; Sweep sends its next one.
  std::atomic<bool> watching_ = false;
  std::string watched_;
  bool told_ready_ = false;
};

AsyncServer::AsyncServer(const Backend& core, size_t buffer_bytes)
    : backend(core),
      streams(core.options.limits.streams),
      workers(core.options.limits.requests_in_flight + kSpareThreads, [this] { Loop(); }) {
  static std::once_flag once;
  std::call_once(once, SetUpGrpc);
  grpc::ServerBuilder builder;
  Configure(backend.options.limits, buffer_bytes, builder);
  builder.RegisterAsyncGenericService(&service);
  queue = builder.AddCompletionQueue();
  acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      GrpcCredentials(backend.secrets));
  server_ = builder.BuildAndStart();
  for (size_t i = 0; i < kSpareThreads; ++i) Expect();
  workers.Start();
  sweeper_ = Periodically(kBetweenSweeps, [this] {
    Sweep();
    return kBetweenSweeps;
  });
}

void AsyncServer::Drain(std::chrono::system_clock::time_point deadline) {
  if (draining_.exchange(true)) return;
  server_->Shutdown(deadline);
  {
    std::unique_lock lock(mutex_);
    emptied_.wait(lock, [this] { return rpcs_.empty(); });
  }
  sweeper_ = {};
  queue->Shutdown();
  workers.Join();
}

void AsyncServer::Expect() {
  auto* rpc = new Rpc(*this);
  {
    const std::lock_guard lock(mutex_);
    rpcs_.insert(rpc);
  }
  rpc->Await();
}

void AsyncServer::Remove(Rpc* rpc) {
  {
    const std::lock_guard lock(mutex_);
    rpcs_.erase(rpc);
    if (rpcs_.empty()) emptied_.notify_all();
  }
  delete rpc;
}

void AsyncServer::Loop() {
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) {
    const auto* step = static_cast<Rpc::Step*>(tag);
    Rpc* rpc = step->rpc;
    (rpc->*step->run)(ok);
  }
}

void AsyncServer::Sweep() {
  const Rpc::Conditions conditions{Clock::now(), backend.ready(), draining_,
                                   backend.memory.TakeShortage()};
  const std::lock_guard lock(mutex_);
  for (Rpc* rpc : rpcs_) rpc->Sweep(conditions);
}

}  // namespace

std::unique_ptr<GrpcServer> GrpcServer::Start(const Backend& backend, size_t buffer_bytes) {
  return std::make_unique<AsyncServer>(backend, buffer_bytes);
}

}  // namespace farpoint::server
