// HTTP requests and responses, apart from how they travel.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "farpoint/status.h"
#include "server/core/memory.h"

namespace farpoint::server {

// All of a request but its body.
struct HttpHead {
  std::optional<std::string_view> header(const std::string& name) const;
  // The target without its query.
  std::string path() const { return target.substr(0, target.find('?')); }

  std::string method;  // HEAD arrives as GET.
  std::string target;
  std::map<std::string, std::string> headers;  // By their names in lower case.
  std::string peer;
  std::function<bool()> gone = [] { return false; };  // Whether the caller has hung up.
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
};

// What a head leads to: the response, or a function that gives it for the body. So a request that
// is refused is never read. The function gets a status if the body is too large to hold.
using HttpBodyHandler = std::function<HttpResponse(absl::StatusOr<std::string> body)>;
using HttpRoute = std::variant<HttpResponse, HttpBodyHandler>;

// The head and the share last until the response has been sent.
using HttpSite = std::function<HttpRoute(const HttpHead&, MemoryBudget::Share&)>;

// Whether the caller accepts gzip, and the body is large enough to gain by it.
bool IsWorthCompressing(const HttpHead& head, const HttpResponse& response);
void Compress(HttpResponse& response);

// With the body {"error": message}.
HttpResponse HttpError(int status, const std::string& message);
// With the HTTP status that fits.
HttpResponse HttpError(const absl::Status& status);

}  // namespace farpoint::server
