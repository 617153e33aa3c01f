#pragma once

#include <memory>
#include <string>

#include "farpoint/status.h"

namespace farpoint::testing {

// A plain HTTP connection that is kept alive, for tests and benchmarks.
class HttpConnection {
 public:
  explicit HttpConnection(const std::string& address);
  ~HttpConnection();

  // The reply's body, if its status is 200.
  absl::StatusOr<std::string> Post(const std::string& path, const std::string& body);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace farpoint::testing
