// Reads its input as an HTTP request that has been unframed: a method and a target, headers, an
// empty line and the body. Each reply must be sound JSON, and no request is the server's fault.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include "absl/strings/str_split.h"
#include "server/codec/json.h"
#include "server/http/api.h"
#include "tests/fuzz/backend.h"

namespace farpoint::server {
namespace {

using Halves = std::pair<std::string, std::string>;

Halves Cut(absl::string_view text, const char* mark) {
  return absl::StrSplit(text, absl::MaxSplits(mark, 1));
}

void Ask(const Backend& backend, const std::string& input) {
  const auto [lines, body] = Cut(input, "\n\n");
  const auto [start, headers] = Cut(lines, "\n");
  HttpHead head;
  std::tie(head.method, head.target) = Cut(start, " ");
  for (const absl::string_view line : absl::StrSplit(headers, '\n')) {
    head.headers.insert(Cut(line, ": "));
  }
  MemoryBudget::Share memory(backend.memory);
  const HttpRoute route = ApiSite(backend)(head, memory);
  const auto* handler = std::get_if<HttpBodyHandler>(&route);
  HttpResponse response = handler ? (*handler)(body) : std::get<HttpResponse>(route);

  for (const auto& [name, value] : response.headers) {
    if (name == "Inference-Header-Content-Length") response.body.resize(std::stoul(value));
  }
  if (response.status == 500 || !Json::accept(response.body)) std::abort();
}

}  // namespace
}  // namespace farpoint::server

// Training must not count towards the time of the first input.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  farpoint::server::FuzzedBackends();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace server = farpoint::server;
  const std::string input(reinterpret_cast<const char*>(data), size);
  for (const server::Backend* backend : server::FuzzedBackends()) server::Ask(*backend, input);
  return 0;
}
