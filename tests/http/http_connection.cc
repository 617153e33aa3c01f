#include "tests/http/http_connection.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <utility>

#include "base/address.h"

namespace farpoint::testing {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;

struct HttpConnection::Parts {
  boost::asio::io_context io;
  tcp::socket socket{io};
  boost::beast::flat_buffer buffer;
};

HttpConnection::HttpConnection(const std::string& address) : parts_(std::make_unique<Parts>()) {
  const std::string host = HostOf(address), port = address.substr(host.size() + 1);
  boost::asio::connect(parts_->socket, tcp::resolver(parts_->io).resolve(host, port));
  parts_->socket.set_option(tcp::no_delay(true));
}

HttpConnection::~HttpConnection() = default;

absl::StatusOr<std::string> HttpConnection::Post(const std::string& path, const std::string& body) {
  http::request<http::string_body> request(http::verb::post, path, 11, body);
  request.set(http::field::host, "localhost");
  request.set(http::field::content_type, "application/json");
  request.prepare_payload();
  http::response<http::string_body> response;
  boost::beast::error_code error;
  http::write(parts_->socket, request, error);
  if (!error) http::read(parts_->socket, parts_->buffer, response, error);
  if (error) return absl::UnavailableError(error.message());
  if (response.result() != http::status::ok) return absl::UnknownError(response.body());
  return std::move(response.body());
}

}  // namespace farpoint::testing
