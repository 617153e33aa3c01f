#include "server/options.h"

#include <limits>

#include "absl/strings/numbers.h"
#include "base/option_name.h"
#include "base/range.h"
#include "data/table/text.h"

namespace farpoint::server {
namespace {

constexpr Seconds kLongestWait = std::chrono::hours(24);
constexpr size_t kMaxThreads = 10'000;
constexpr size_t kLeastMemory = size_t{32} << 20;

absl::Status CheckAddress(const std::string& option, const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon != std::string::npos && colon > 0 &&
      absl::SimpleAtoi(address.substr(colon + 1), &port) && port <= 65535) {
    return absl::OkStatus();
  }
  return Invalid(option, " is ", Quote(address),
                 "; give HOST:PORT, where HOST is 127.0.0.1 for this machine or 0.0.0.0 for all");
}

}  // namespace

absl::Status Validate(const ServerOptions& options) {
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return Invalid(OptionName("tls_cert"), " and ", OptionName("tls_key"),
                   " go together; give both or neither");
  }
  if (!options.tls_client_ca.empty() && options.tls_cert.empty()) {
    return Invalid(OptionName("tls_client_ca"), " needs ", OptionName("tls_cert"), " and ",
                   OptionName("tls_key"));
  }
  if (options.flagged_rows.ends_with(".farpoint")) {
    return Invalid(OptionName("flagged_rows"),
                   " names a model file; give it a name such as flagged.jsonl");
  }
  const Limits& limits = options.limits;
  if (limits.rows_in_flight < limits.rows) {
    return Invalid(OptionName("max_rows_in_flight"), " is ", limits.rows_in_flight,
                   "; it must be at least ", OptionName("max_rows"), ", which is ", limits.rows);
  }
  if (limits.memory() < std::max(kLeastMemory, 8 * limits.message_bytes)) {
    return Invalid(OptionName("max_memory"), " must be at least ", kLeastMemory >> 20,
                   "MiB, and eight times ", OptionName("max_message_bytes"),
                   "; raise the one or lower the other");
  }
  const size_t most = std::numeric_limits<int>::max();
  const double longest = kLongestWait.count();
  for (const absl::Status& status : {
           CheckAddress(OptionName("listen"), options.listen),
           CheckAddress(OptionName("metrics_listen"), options.metrics_listen),
           options.http_listen.empty()
               ? absl::OkStatus()
               : CheckAddress(OptionName("http_listen"), options.http_listen),
           CheckRange("transfer_timeout", options.transfer_timeout.count(), 0.001, longest),
           CheckRange("idle_timeout", options.idle_timeout.count(), 0.001, longest),
           CheckRange("poll_interval", options.poll_interval.count(), 0.001, longest),
           CheckRange("drain_delay", options.drain_delay.count(), 0.0, longest),
           CheckRange("drain_timeout", options.drain_timeout.count(), 0.0, longest),
           CheckRange("threads", options.threads, 1, kMaxThreads),
           CheckRange("max_message_bytes", limits.message_bytes, 1024, most),
           CheckRange("max_rows", limits.rows, 1, most),
           CheckRange("max_rows_in_flight", limits.rows_in_flight, 1, most),
           CheckRange("max_requests_in_flight", limits.requests_in_flight, 1, kMaxThreads),
           CheckRange("max_streams", limits.streams, 1, kMaxThreads),
           CheckRange("max_log_rows_bytes", options.log_rows_bytes, size_t{64} << 10,
                      size_t{1} << 50),
           CheckRange("max_model_bytes", limits.model_bytes, 1, kMaxModelBytes),
           CheckRange("max_flagged_rows_bytes", options.flagged_rows_bytes, 1024, most),
       }) {
    FARPOINT_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

}  // namespace farpoint::server
