// The token and the certificates, kept in step with their files.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/status.h"
#include "server/options.h"
#include "server/repository/model_directory.h"

namespace boost::asio::ssl {
class context;
}  // namespace boost::asio::ssl

namespace farpoint::server {

// A certificate and a key that are known to fit.
struct Tls {
  std::string chain, key, client_authorities;        // PEM text, for gRPC.
  std::shared_ptr<boost::asio::ssl::context> https;  // The same, for HTTP.
  std::string host_name;                             // The certificate's first, if it has any.
};

class Secrets {
 public:
  // `options` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Secrets>> Open(const ServerOptions& options);

  // Reads the files that have changed. A bad one is logged, and leaves things as they were. For one
  // thread at a time.
  void Poll();

  // Checks a request's `authorization` header. Thread-safe.
  absl::Status Authenticate(std::optional<std::string_view> header) const;
  // Null without TLS. Thread-safe.
  std::shared_ptr<const Tls> tls() const;

 private:
  using Stamps = std::vector<absl::StatusOr<FileStamp>>;

  explicit Secrets(const ServerOptions& options) : options_(options) {}

  // Each says whether it took anything new.
  absl::StatusOr<bool> UpdateToken();
  absl::StatusOr<bool> UpdateTls();

  const ServerOptions& options_;
  Stamps token_stamps_, tls_stamps_;

  mutable std::mutex mutex_;
  std::string token_;               // Guarded by mutex_.
  std::shared_ptr<const Tls> tls_;  // Guarded by mutex_.
};

}  // namespace farpoint::server
