// The gRPC methods, from the bytes of a request to those of its reply.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/core/call.h"

namespace farpoint::server {

struct GrpcMethod {
  enum class Kind {
    kUnary,
    kStream,  // A reply to each request.
    kWatch,   // One request, and a reply whenever readiness changes.
  };

  Kind kind;
  // How it is counted. Health checks and reflection are not, and need no token.
  std::optional<Method> counted;
  // The request may be compressed.
  absl::StatusOr<std::string> (*answer)(Call& call, std::string_view request);
};

// By its path, /SERVICE/METHOD. Null if there is none.
const GrpcMethod* FindGrpcMethod(const std::string& path);

}  // namespace farpoint::server
