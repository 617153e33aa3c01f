#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "server/net/secrets.h"

namespace farpoint::server {

// Plaintext, or TLS in which each handshake uses the newest certificates of `secrets`.
std::shared_ptr<grpc::ServerCredentials> GrpcCredentials(const Secrets& secrets);

}  // namespace farpoint::server
