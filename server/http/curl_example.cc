#include "server/http/curl_example.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/address.h"
#include "server/codec/json.h"

namespace farpoint::server {
namespace {

bool IsPlain(char c, absl::string_view marks) {
  return absl::ascii_isalnum(c) || absl::StrContains(marks, c);
}

std::string ShellWord(const std::string& text) {
  if (std::ranges::all_of(text, [](char c) { return IsPlain(c, "-._/:%"); })) return text;
  return "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

std::string PathWord(const std::string& path) {
  std::error_code ignored;
  return ShellWord(std::filesystem::absolute(path, ignored));
}

std::string PercentEncoded(const std::string& text) {
  std::string encoded;
  for (const char c : text) {
    encoded += IsPlain(c, "-._~") ? std::string(1, c)
                                  : absl::StrFormat("%%%02X", static_cast<unsigned char>(c));
  }
  return encoded;
}

Json MadeUpValue(const v1::Feature& feature) {
  if (feature.kind() == v1::FEATURE_KIND_TIMESTAMP) return "2025-01-01T12:00:00Z";
  if (!feature.categories().empty()) return feature.categories(0);
  return 1.5;
}

// The argument of curl's --data.
std::string Body(const v1::Schema& schema) {
  if (schema.has_image()) {
    return absl::StrCat(R"('{"rows": [['$(yes 0 | head -n )", RowWidth(schema),
                        R"( | paste -sd, -)']]}')");
  }
  std::vector<std::string> cells;
  for (const v1::Feature& feature : schema.features()) {
    cells.push_back(Dump(feature.name()) + ": " + Dump(MadeUpValue(feature)));
  }
  return ShellWord(absl::StrCat(R"({"rows": [{)", absl::StrJoin(cells, ", "), "}]}"));
}

}  // namespace

std::string CurlExample(const ServedModel& model, const std::string& address,
                        const ServerOptions& options, const Tls* tls) {
  std::string host = HostOf(address), flags;
  const std::string port = address.substr(host.size());
  if (host == "0.0.0.0" || host == "[::]") host = "127.0.0.1";
  if (tls) {
    flags += " --cacert " + PathWord(options.tls_cert);
    if (!tls->client_authorities.empty()) flags += " --cert client.pem --key client.key";
    if (!tls->host_name.empty() && tls->host_name != host) {
      flags += " --connect-to " + ShellWord("::" + host + ":");
      host = absl::StrReplaceAll(tls->host_name, {{"*", "farpoint"}});
    }
  }
  if (!options.token_file.empty()) {
    flags += absl::StrCat(R"( -H "authorization: Bearer $(tr -cd '[:graph:]' < )",
                          PathWord(options.token_file), ")\"");
  }
  const std::string url = absl::StrCat(tls ? "https://" : "http://", host, port, "/v1/models/",
                                       PercentEncoded(model.name), ":predict");
  return absl::StrCat("curl ", ShellWord(url), flags, " -d ", Body(model.predictor->schema()));
}

}  // namespace farpoint::server
