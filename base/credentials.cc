#include "base/credentials.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/files.h"

namespace farpoint {
namespace {

constexpr size_t kMaxPemBytes = size_t{4} << 20;
constexpr size_t kMaxTokenBytes = 4096;  // gRPC allows 8 KiB for all of a call's headers.

absl::StatusOr<std::string> ReadPem(const std::string& path, const char* label) {
  if (path.empty()) return "";
  FARPOINT_ASSIGN_OR_RETURN(std::string text, ReadFile(path, kMaxPemBytes));
  if (!absl::StrContains(text, absl::StrCat(label, "-----"))) {
    return Invalid(path, " is not a PEM file with a ", label);
  }
  return text;
}

}  // namespace

absl::StatusOr<std::string> ReadCertificates(const std::string& path) {
  return ReadPem(path, "CERTIFICATE");
}

absl::StatusOr<std::string> ReadPrivateKey(const std::string& path) {
  FARPOINT_ASSIGN_OR_RETURN(std::string text, ReadPem(path, "PRIVATE KEY"));
  if (!absl::StrContains(text, "ENCRYPTED")) return text;
  return Invalid(path, " needs a passphrase; write the key without one, with openssl pkey");
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  if (path.empty()) return "";
  FARPOINT_ASSIGN_OR_RETURN(std::string token, ReadValue(path, kMaxTokenBytes));
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return Invalid(path, " must hold one token: a line of ASCII characters without spaces");
  }
  return token;
}

}  // namespace farpoint
