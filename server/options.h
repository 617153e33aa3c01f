#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include "farpoint/model_file.h"
#include "farpoint/status.h"
#include "farpoint/thread_pool.h"

namespace farpoint::server {

using Seconds = std::chrono::duration<double>;

// Past any of these the answer is RESOURCE_EXHAUSTED. A wide row counts as several: see
// ServedModel::row_weight.
struct Limits {
  size_t message_bytes = size_t{16} << 20;
  size_t rows = 100'000;            // In one request.
  size_t rows_in_flight = 400'000;  // In all large requests; small ones never wait for those.
  size_t requests_in_flight = 256;
  size_t streams = 256;
  size_t model_bytes = kMaxModelBytes;
  // All that callers can make the server hold: see MemoryPlan.
  std::optional<size_t> memory_bytes;
  bool similar = false;  // Whether a request may ask for similar training rows.

  // By default it grows with the largest request.
  size_t memory() const {
    return memory_bytes.value_or(std::max({size_t{800} << 20, 50 * message_bytes, 8192 * rows}));
  }
};

struct ServerOptions {
  std::string models;  // A model file or a model directory.
  Seconds poll_interval{1};

  std::string listen = "127.0.0.1:50051";  // Port 0 takes any free port.
  std::string metrics_listen = "127.0.0.1:9464";
  std::string http_listen;  // None by default.

  std::string tls_cert, tls_key, tls_client_ca, token_file;  // Files; none by default.

  int threads = AvailableCores();  // For large requests.
  Limits limits;

  Seconds transfer_timeout{30};  // For a request to arrive, or its reply to be read.
  // Longer than the minute for which most load balancers keep a connection, so that they close it.
  Seconds idle_timeout{75};
  Seconds drain_delay{0};     // From reporting NOT_SERVING to refusing calls.
  Seconds drain_timeout{10};  // From then to cancelling what still runs.

  std::string flagged_rows;  // A JSON Lines file; none by default.
  size_t flagged_rows_bytes = size_t{16} << 20;
  std::string log_rows;  // A directory; none by default.
  size_t log_rows_bytes = size_t{1} << 30;
};

absl::Status Validate(const ServerOptions& options);

}  // namespace farpoint::server
