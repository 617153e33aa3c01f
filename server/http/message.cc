#include "server/http/message.h"

#include "absl/strings/match.h"
#include "server/codec/json.h"

namespace farpoint::server {

std::optional<std::string_view> HttpHead::header(const std::string& name) const {
  const auto found = headers.find(name);
  if (found == headers.end()) return std::nullopt;
  return found->second;
}

HttpResponse HttpError(int status, const std::string& message) {
  HttpResponse response{status, Dump({{"error", message}}) + "\n"};
  if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

HttpResponse HttpError(const absl::Status& status) {
  const std::string message(status.message());
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
      return HttpError(400, message);
    case absl::StatusCode::kUnauthenticated:
      return HttpError(401, message);
    case absl::StatusCode::kPermissionDenied:
      return HttpError(403, message);
    case absl::StatusCode::kNotFound:
      return HttpError(404, message);
    case absl::StatusCode::kResourceExhausted:
      return HttpError(absl::EndsWith(message, kTryLater) ? 429 : 413, message);
    case absl::StatusCode::kCancelled:
      return HttpError(503, message);
    case absl::StatusCode::kDeadlineExceeded:
      return HttpError(504, message);
    default:
      return HttpError(500, message);
  }
}

}  // namespace farpoint::server
