#include "server/http/message.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/gzip_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "server/codec/json.h"

namespace farpoint::server {

std::optional<std::string_view> HttpHead::header(const std::string& name) const {
  const auto found = headers.find(name);
  if (found == headers.end()) return std::nullopt;
  return found->second;
}

bool IsWorthCompressing(const HttpHead& head, const HttpResponse& response) {
  constexpr size_t kLeastBytes = 1400;  // One packet.
  if (response.body.size() < kLeastBytes) return false;
  const std::string accepted =
      absl::StrReplaceAll(std::string(head.header("accept-encoding").value_or("")), {{" ", ""}});
  for (const absl::string_view entry : absl::StrSplit(accepted, ',')) {
    const std::pair<std::string, std::string> coding = absl::StrSplit(entry, ";q=");
    double weight = 1;
    if (absl::EqualsIgnoreCase(coding.first, "gzip")) {
      return !absl::SimpleAtod(coding.second, &weight) || weight > 0;
    }
  }
  return false;
}

void Compress(HttpResponse& response) {
  namespace io = google::protobuf::io;
  std::string compressed;
  {
    io::StringOutputStream sink(&compressed);
    io::GzipOutputStream::Options options;
    options.compression_level = 1;  // The fastest.
    io::GzipOutputStream gzip(&sink, options);
    io::CodedOutputStream(&gzip).WriteString(response.body);
  }
  response.body = std::move(compressed);
  response.headers.emplace_back("Content-Encoding", "gzip");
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
