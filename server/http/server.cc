#include "server/http/server.h"

#include <poll.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/ssl/ssl_stream.hpp>
#include <limits>
#include <optional>
#include <thread>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "server/codec/inflate.h"
#include "server/net/worker_pool.h"

namespace farpoint::server {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using error_code = beast::error_code;
using beast::string_view;
using TlsStream = beast::ssl_stream<beast::tcp_stream>;

constexpr size_t kMaxHeadBytes = size_t{16} << 10, kMaxHeaders = 100;
constexpr Seconds kLinger{5};

// Beast's own parser would keep any number of headers, and reserve whatever Content-Length claims.
class RequestParser : public http::basic_parser<true> {
 public:
  RequestParser(size_t max_body_bytes, MemoryBudget::Share& memory)
      : max_body_bytes_(max_body_bytes), memory_(memory) {
    header_limit(kMaxHeadBytes);
    body_limit(std::numeric_limits<uint64_t>::max());
  }

  HttpHead head;
  int version = 11;
  absl::StatusOr<std::string> body = std::string();

 private:
  void on_request_impl(http::verb, string_view method, string_view target, int http_version,
                       error_code&) override {
    head.method = method;
    // In the absolute form, which proxies send, a scheme and a host come before the path.
    if (const size_t host = target.find("://"); host < target.find('/')) {
      target.remove_prefix(std::min(target.find_first_of("/?", host + 3), target.size()));
    }
    head.target = target;
    version = http_version;
  }

  void on_field_impl(http::field, string_view name, string_view value, error_code& error) override {
    if (is_header_done()) return;  // A trailer.
    head.headers.emplace(absl::AsciiStrToLower({name.data(), name.size()}), value);
    if (head.headers.size() > kMaxHeaders) error = http::error::header_limit;
  }

  // Only a newer Beast has this to override.
  [[maybe_unused]] void on_trailer_field_impl(http::field, string_view, string_view, error_code&) {}

  size_t on_body_impl(string_view bytes, error_code& error) override {
    const absl::Status status = body->size() + bytes.size() > max_body_bytes_
                                    ? TooLarge(max_body_bytes_)
                                    : Append({bytes.data(), bytes.size()}, *body, memory_);
    if (status.ok()) return bytes.size();
    body = status;
    error = http::error::body_limit;
    return 0;
  }

  size_t on_chunk_body_impl(uint64_t, string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int, string_view, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  const size_t max_body_bytes_;
  MemoryBudget::Share& memory_;
};

bool HungUp(int socket) {
  pollfd events{socket, POLLRDHUP, 0};
  return poll(&events, 1, 0) > 0;
}

}  // namespace

struct HttpServer::Parts {
  explicit Parts(Options given)
      : options(std::move(given)), workers(options.max_threads, [this] { Loop(); }) {}

  void Loop() {
    while (!io.stopped()) {
      try {
        io.run();
      } catch (const std::exception& error) {
        spdlog::warn("an HTTP connection was dropped: {}", error.what());
      }
    }
  }

  const Options options;
  Budget requests{std::numeric_limits<size_t>::max()};  // Counts those under way.
  std::atomic<bool> refusing = false, stopped = false;
  WorkerPool workers;
  asio::io_context io;  // It owns the sessions, which use all of the above.
  asio::executor_work_guard<asio::io_context::executor_type> work{io.get_executor()};
};

// One connection, as a chain of steps. Each starts an operation whose completion runs the next, and
// the connection closes when a step starts none. One that outlasts its time fails.
template <typename Stream>
class HttpServer::Session : public std::enable_shared_from_this<Session<Stream>> {
 public:
  template <typename... Context>
  Session(Parts& server, std::string peer, asio::ip::tcp::socket socket, Context&... context)
      : server_(server), peer_(std::move(peer)), stream_(std::move(socket), context...) {}

  void Start() { asio::dispatch(stream_.get_executor(), Then(&Session::Handshake)); }

 private:
  static constexpr bool kTls = std::is_same_v<Stream, TlsStream>;

  auto Then(void (Session::*step)(error_code, size_t)) {
    return [self = this->shared_from_this(), step](error_code error = {}, size_t bytes = 0) {
      (*self.*step)(error, bytes);
    };
  }

  beast::tcp_stream& tcp() { return beast::get_lowest_layer(stream_); }

  void Allow(Seconds time) {
    tcp().expires_after(std::chrono::duration_cast<std::chrono::nanoseconds>(time));
  }

  void Handshake(error_code, size_t) {
    Allow(server_.options.transfer_timeout);
    if constexpr (kTls) {
      stream_.async_handshake(asio::ssl::stream_base::server, Then(&Session::ReadHead));
    } else {
      ReadHead({}, 0);
    }
  }

  void ReadHead(error_code error, size_t received) {
    if (error) return spdlog::debug("an HTTP connection ended: {}", error.message());
    buffer_.commit(received);
    // RFC 9112 allows empty lines before a request.
    const std::string_view bytes(static_cast<const char*>(buffer_.data().data()), buffer_.size());
    buffer_.consume(std::min(bytes.find_first_not_of("\r\n"), bytes.size()));
    if (buffer_.size() == 0) {
      return stream_.async_read_some(buffer_.prepare(2048), Then(&Session::ReadHead));
    }
    parser_.emplace(server_.options.max_body_bytes, memory_);
    Allow(server_.options.transfer_timeout);
    http::async_read_header(stream_, buffer_, *parser_, Then(&Session::Route));
  }

  void Route(error_code error, size_t) {
    if (error) return Reject(error);
    if (!under_way_.Take(1) || server_.refusing) {
      return Send(HttpError(503, "the server is stopping"));
    }
    HttpHead& head = parser_->head;
    if (head.method == "HEAD") head.method = "GET", omit_body_ = true;
    if (head.header("transfer-encoding") && !parser_->chunked()) {
      return Reject(http::error::bad_transfer_encoding);
    }
    head.peer = peer_;
    head.gone = [&server = server_, socket = tcp().socket().native_handle()] {
      return server.stopped || HungUp(socket);
    };
    HttpRoute route = WhileBusy([&] { return server_.options.site(head, memory_); });
    if (auto* response = std::get_if<HttpResponse>(&route)) return Send(std::move(*response));
    handler_ = std::get<HttpBodyHandler>(std::move(route));
    if (parser_->content_length().value_or(0) > server_.options.max_body_bytes) {
      parser_->body = TooLarge(server_.options.max_body_bytes);
      return Answer({}, 0);
    }
    if (!head.header("expect") || parser_->version < 11) return ReadBody({}, 0);
    static constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(stream_, asio::buffer(kContinue), Then(&Session::ReadBody));
  }

  void ReadBody(error_code error, size_t) {
    if (error) return;
    // A small body has come with its head, and needs no turn of the loop.
    if (!parser_->is_done() && buffer_.size() > 0) {
      parser_->eager(true);
      buffer_.consume(parser_->put(buffer_.data(), error));
    }
    if (parser_->is_done() || (error && error != http::error::need_more)) return Answer(error, 0);
    buffer_.reserve(buffer_.max_size());  // Beast reads as much at once as there is room for.
    http::async_read(stream_, buffer_, *parser_, Then(&Session::Answer));
  }

  void Answer(error_code error, size_t) {
    if (error && parser_->body.ok()) return Reject(error);
    Send(WhileBusy([&] { return std::exchange(handler_, {})(std::move(parser_->body)); }));
  }

  template <typename Work>
  auto WhileBusy(const Work& work) {
    const WorkerPool::BusyScope busy(server_.workers);
    return work();
  }

  // Says what is wrong with a request, if its caller is still there.
  void Reject(error_code error) {
    if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      Send(HttpError(431, "the request's headers are too many or too long"), /*well_formed=*/false);
    } else if (error.category() == make_error_code(http::error::bad_method).category() &&
               error != http::error::end_of_stream) {
      Send(HttpError(400, "the request is not valid HTTP/1.1: " + error.message()),
           /*well_formed=*/false);
    }
  }

  // After a request that is not `well_formed`, there is no telling where the next begins.
  void Send(HttpResponse from, bool well_formed = true) {
    if (IsWorthCompressing(parser_->head, from)) WhileBusy([&] { Compress(from); });
    response_.emplace(http::status::ok, parser_->version);
    response_->result(from.status);
    response_->set(http::field::content_type, from.content_type);
    response_->set(http::field::date,
                   absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", absl::Now(), absl::UTCTimeZone()));
    response_->set(http::field::vary, "Accept-Encoding");
    response_->set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : from.headers) response_->set(name, value);
    response_->keep_alive(well_formed && parser_->is_done() && parser_->keep_alive() &&
                          !server_.refusing);
    response_->content_length(from.body.size());
    if (!std::exchange(omit_body_, false)) response_->body() = std::move(from.body);
    handler_ = {};
    parser_.reset();
    memory_.KeepAtMost(response_->body().size());
    Allow(server_.options.transfer_timeout);
    http::async_write(stream_, *response_, Then(&Session::AwaitNext));
  }

  void AwaitNext(error_code error, size_t) {
    if (error) return;
    const bool keep_alive = response_->keep_alive();
    response_.reset();
    memory_.KeepAtMost(0);
    under_way_.KeepAtMost(0);
    Allow(keep_alive ? server_.options.idle_timeout : kLinger);
    if (keep_alive) return ReadHead({}, 0);
    tcp().socket().shutdown(asio::socket_base::shutdown_send, error);
    buffer_.clear();
    Linger(error, 0);
  }

  // Closing with bytes unread would reset the connection, and a caller that is still sending would
  // never see why it was refused.
  void Linger(error_code error, size_t) {
    if (!error) tcp().async_read_some(buffer_.prepare(kMaxHeadBytes), Then(&Session::Linger));
  }

  Parts& server_;
  const std::string peer_;
  Budget::Share under_way_{server_.requests};
  MemoryBudget::Share memory_{server_.options.memory};
  Stream stream_;
  beast::flat_buffer buffer_{kMaxHeadBytes};
  std::optional<RequestParser> parser_;
  HttpBodyHandler handler_;
  bool omit_body_ = false;
  std::optional<http::response<http::string_body>> response_;
};

HttpServer::HttpServer(Options options) : parts_(std::make_unique<Parts>(std::move(options))) {
  parts_->workers.Start();
}

HttpServer::~HttpServer() { Drain({}); }

void HttpServer::Adopt(int descriptor, const std::string& peer) {
  asio::ip::tcp::socket socket(asio::make_strand(parts_->io));
  error_code error;
  socket.assign(peer.starts_with('[') ? asio::ip::tcp::v6() : asio::ip::tcp::v4(), descriptor,
                error);
  const Secrets* secrets = parts_->options.secrets;
  if (error) {
    close(descriptor);
  } else if (const std::shared_ptr<const Tls> tls = secrets ? secrets->tls() : nullptr) {
    std::make_shared<Session<TlsStream>>(*parts_, peer, std::move(socket), *tls->https)->Start();
  } else {
    std::make_shared<Session<beast::tcp_stream>>(*parts_, peer, std::move(socket))->Start();
  }
}

void HttpServer::Refuse() { parts_->refusing = true; }

void HttpServer::Drain(std::chrono::system_clock::time_point deadline) {
  Refuse();
  while (parts_->requests.free() < parts_->requests.limit() &&
         std::chrono::system_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  parts_->stopped = true;
  parts_->io.stop();
  parts_->workers.Join();
}

}  // namespace farpoint::server
