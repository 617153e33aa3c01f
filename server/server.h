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
  ~Server();

  // HOST:PORT, with the port that was taken.
  std::string address() const;
  std::string metrics_address() const;
  std::string http_address() const;  // Empty without HTTP.

 private:
  class Parts;
  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace farpoint::server
