// `farpoint serve` as a library. It logs through spdlog's default logger.
#pragma once

#include <memory>
#include <string>

#include "farpoint/status.h"
#include "server/options.h"

namespace farpoint::server {

class Server {
 public:
  // Loads the models, then listens.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  // Reports NOT_SERVING, lets calls finish for as long as the options allow, and cancels the rest.
  virtual ~Server() = default;

  // HOST:PORT, with the port that was taken.
  virtual std::string address() const = 0;
  virtual std::string metrics_address() const = 0;
  virtual std::string http_address() const = 0;  // Empty without HTTP.
};

}  // namespace farpoint::server
