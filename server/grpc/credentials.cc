#include "server/grpc/credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpcpp/version_info.h>

#include <string>
#include <utility>

namespace farpoint::server {
namespace {

// Only gRPC's C interface can ask for certificates. Its own watcher of files would take up a key
// that does not fit, and then fail every handshake.
class RenewedCredentials final : public grpc::ServerCredentials {
 public:
#if GRPC_CPP_VERSION_MINOR < 64
  explicit RenewedCredentials(const Secrets& secrets) : secrets_(secrets) {}
#else
  explicit RenewedCredentials(const Secrets& secrets)
      : ServerCredentials(nullptr), secrets_(secrets) {}
#endif

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            secrets_.tls()->client_authorities.empty()
                ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY,
            Fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  // gRPC calls it under a lock of its own.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* object, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<RenewedCredentials*>(object);
    const std::shared_ptr<const Tls> tls = self.secrets_.tls();
    if (std::exchange(self.given_, tls) == tls) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{tls->key.c_str(), tls->chain.c_str()};
    // gRPC aborts without roots, though it uses them only if it asks for client certificates.
    const std::string& roots =
        tls->client_authorities.empty() ? tls->chain : tls->client_authorities;
    *config = grpc_ssl_server_certificate_config_create(roots.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const Secrets& secrets_;
  std::shared_ptr<const Tls> given_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> GrpcCredentials(const Secrets& secrets) {
  if (!secrets.tls()) return grpc::InsecureServerCredentials();
  return std::make_shared<RenewedCredentials>(secrets);
}

}  // namespace farpoint::server
