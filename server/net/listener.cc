#include "server/net/listener.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <list>
#include <set>
#include <thread>
#include <utility>

#include "absl/strings/strip.h"
#include "base/address.h"

namespace farpoint::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using error_code = boost::system::error_code;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kRetry{100};
constexpr std::chrono::minutes kBetweenWarnings{1};

std::string PeerName(const tcp::endpoint& peer) {
  const std::string text = peer.address().to_string();
  const absl::string_view address = absl::StripPrefix(text, "::ffff:");
  const bool ipv6 = address.find(':') != absl::string_view::npos;
  return absl::StrCat(ipv6 ? "[" : "", address, ipv6 ? "]:" : ":", peer.port());
}

class AsioListener final : public Listener {
 public:
  explicit AsioListener(Options options) : options_(std::move(options)) {}
  ~AsioListener() override { AsioListener::Close(); }

  absl::Status Listen() {
    const std::string host = HostOf(options_.address);
    error_code error;
    std::set<tcp::endpoint> endpoints;
    for (const auto& found : tcp::resolver(io_).resolve(
             std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]")),
             options_.address.substr(host.size() + 1), tcp::resolver::numeric_service, error)) {
      endpoints.insert(found.endpoint());
    }
    for (tcp::endpoint endpoint : endpoints) {
      if (!ports_.empty()) endpoint.port(port_);
      const bool both = endpoint.address().is_unspecified();
      if (both) error = Bind({tcp::v6(), endpoint.port()});
      if (!both || error) error = Bind(endpoint);  // The machine may lack IPv6.
      if (error == asio::error::address_in_use) break;
    }
    if (ports_.empty() || error == asio::error::address_in_use) {
      return absl::UnavailableError(absl::StrCat(
          "cannot listen on ", options_.address, ": ",
          error == asio::error::address_in_use ? "the port is in use" : error.message(),
          "; choose another with ", options_.flag));
    }
    for (Port& port : ports_) Accept(port);
    thread_ = std::thread([this] { io_.run(); });
    return absl::OkStatus();
  }

  std::string address() const override {
    return absl::StrCat(HostOf(options_.address), ":", port_);
  }

  bool accepting() const override {
    return Clock::now() > failing_until_.load() && options_.connections.HasRoom();
  }

  void Close() override {
    io_.stop();
    if (thread_.joinable()) thread_.join();
    ports_.clear();
  }

 private:
  struct Port {
    explicit Port(asio::io_context& io) : acceptor(io), pause(io) {}

    tcp::acceptor acceptor;
    asio::steady_timer pause;
    tcp::endpoint peer;
  };

  error_code Bind(const tcp::endpoint& endpoint) {
    tcp::acceptor& acceptor = ports_.emplace_back(io_).acceptor;
    error_code error;
    acceptor.open(endpoint.protocol(), error);
    if (!error) acceptor.set_option(tcp::acceptor::reuse_address(true), error);
    if (!error && endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false), error);
    if (!error) acceptor.bind(endpoint, error);
    if (!error) acceptor.listen(tcp::acceptor::max_listen_connections, error);
    if (!error) port_ = acceptor.local_endpoint(error).port();
    if (error) ports_.pop_back();
    return error;
  }

  void Accept(Port& port) {
    port.acceptor.async_accept(port.peer, [this, &port](error_code error, tcp::socket socket) {
      if (!error) {
        HandOver(std::move(socket), PeerName(port.peer));
        return Accept(port);
      }
      Warn(error.message());
      failing_until_ = Clock::now() + 5 * kRetry;
      port.pause.expires_after(kRetry);
      port.pause.async_wait([this, &port](error_code) { Accept(port); });
    });
  }

  void HandOver(tcp::socket socket, const std::string& peer) {
    if (!options_.connections.Admit(socket.native_handle(), peer)) {
      return Warn(absl::StrCat("all ", options_.connections.limit(),
                               " are in use; raise --max-memory, or the limit on open files"));
    }
    error_code gone;  // The transport finds that out for itself.
    socket.set_option(tcp::no_delay(true), gone);
    socket.non_blocking(true, gone);
    options_.adopt(socket.release(), peer);
  }

  void Warn(const std::string& cause) {
    if (Clock::now() < quiet_until_) return;
    quiet_until_ = Clock::now() + kBetweenWarnings;
    spdlog::warn("cannot accept connections on {}: {}", address(), cause);
  }

  const Options options_;
  asio::io_context io_;
  std::list<Port> ports_;
  uint16_t port_ = 0;
  std::atomic<Clock::time_point> failing_until_{};
  Clock::time_point quiet_until_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(Options options) {
  auto listener = std::make_unique<AsioListener>(std::move(options));
  FARPOINT_RETURN_IF_ERROR(listener->Listen());
  return listener;
}

}  // namespace farpoint::server
