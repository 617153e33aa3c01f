#include "server/net/secrets.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <boost/asio/ssl/context.hpp>
#include <iterator>
#include <utility>

#include "absl/strings/match.h"
#include "base/credentials.h"

namespace farpoint::server {
namespace {

namespace ssl = boost::asio::ssl;

constexpr size_t kLeastTokenBytes = 12;

// A pipe has no stamp, so it is read only once.
bool Changed(const std::vector<std::string>& paths, std::vector<absl::StatusOr<FileStamp>>& last) {
  std::vector<absl::StatusOr<FileStamp>> stamps;
  std::ranges::transform(paths, std::back_inserter(stamps), StampOf);
  return std::exchange(last, stamps) != stamps;
}

std::string FirstHostName(const X509* certificate) {
  const std::unique_ptr<GENERAL_NAMES, void (*)(GENERAL_NAMES*)> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME& name = *sk_GENERAL_NAME_value(names.get(), i);
    if (name.type != GEN_DNS) continue;
    return {name.d.dNSName->data, name.d.dNSName->data + name.d.dNSName->length};
  }
  return "";
}

// Asio would take a bundle as far as its first fault.
bool IsWhole(const std::string& bundle) {
  const std::unique_ptr<BIO, int (*)(BIO*)> text(
      BIO_new_mem_buf(bundle.data(), static_cast<int>(bundle.size())), BIO_free);
  STACK_OF(X509_INFO)* const entries =
      PEM_X509_INFO_read_bio(text.get(), nullptr, nullptr, nullptr);
  const bool whole = entries != nullptr;
  sk_X509_INFO_pop_free(entries, X509_INFO_free);
  return whole;
}

absl::StatusOr<Tls> ReadTls(const ServerOptions& options) {
  Tls tls{.https = std::make_shared<ssl::context>(ssl::context::tls_server)};
  FARPOINT_ASSIGN_OR_RETURN(tls.chain, ReadCertificates(options.tls_cert));
  FARPOINT_ASSIGN_OR_RETURN(tls.key, ReadPrivateKey(options.tls_key));
  FARPOINT_ASSIGN_OR_RETURN(tls.client_authorities, ReadCertificates(options.tls_client_ca));

  SSL_CTX* const context = tls.https->native_handle();
  boost::system::error_code error;
  tls.https->use_certificate_chain(boost::asio::buffer(tls.chain), error);
  if (error) return Invalid(options.tls_cert, " is cut short or unfit: ", error.message());
  tls.host_name = FirstHostName(SSL_CTX_get0_certificate(context));
  tls.https->use_private_key(boost::asio::buffer(tls.key), ssl::context::pem, error);
  if (error || SSL_CTX_check_private_key(context) != 1) {
    return Invalid(options.tls_key, " is not the key of ", options.tls_cert);
  }
  if (!tls.client_authorities.empty()) {
    tls.https->add_certificate_authority(boost::asio::buffer(tls.client_authorities), error);
    if (error || !IsWhole(tls.client_authorities)) {
      return Invalid(options.tls_client_ca, " is cut short or damaged");
    }
    tls.https->set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
  }
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Sessions are not resumed: a cache of them would be memory that anyone can fill.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
  return tls;
}

void Report(const char* what, const absl::StatusOr<bool>& updated) {
  if (!updated.ok()) {
    spdlog::warn(absl::StrCat(updated.status().message(), "; the old ", what, " stays"));
  } else if (*updated) {
    spdlog::info("the new {} is in use", what);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Secrets>> Secrets::Open(const ServerOptions& options) {
  std::unique_ptr<Secrets> secrets(new Secrets(options));
  FARPOINT_RETURN_IF_ERROR(secrets->UpdateTls().status());
  FARPOINT_RETURN_IF_ERROR(secrets->UpdateToken().status());
  return secrets;
}

void Secrets::Poll() {
  Report("token", UpdateToken());
  Report("certificate", UpdateTls());
}

absl::StatusOr<bool> Secrets::UpdateToken() {
  if (options_.token_file.empty() || !Changed({options_.token_file}, token_stamps_)) return false;
  FARPOINT_ASSIGN_OR_RETURN(const std::string token, ReadToken(options_.token_file));
  if (token.size() < kLeastTokenBytes) {
    return Invalid(options_.token_file, " is cut short, or its token is easy to guess: it needs ",
                   kLeastTokenBytes, " characters or more; make one with openssl rand -hex 32");
  }
  const std::lock_guard lock(mutex_);
  if (token_ != token && token_.starts_with(token)) {
    return Invalid(options_.token_file, " is cut short: it holds the start of the token in use");
  }
  return std::exchange(token_, token) != token;
}

absl::StatusOr<bool> Secrets::UpdateTls() {
  if (options_.tls_cert.empty() ||
      !Changed({options_.tls_cert, options_.tls_key, options_.tls_client_ca}, tls_stamps_)) {
    return false;
  }
  absl::StatusOr<Tls> tls = ReadTls(options_);
  ERR_clear_error();
  FARPOINT_RETURN_IF_ERROR(tls.status());
  const std::lock_guard lock(mutex_);
  tls_ = std::make_shared<const Tls>(*std::move(tls));
  return true;
}

absl::Status Secrets::Authenticate(std::optional<std::string_view> header) const {
  if (options_.token_file.empty()) return absl::OkStatus();
  if (!header) {
    return absl::UnauthenticatedError(
        "the server needs a token; send the header \"authorization: Bearer TOKEN\"");
  }
  constexpr absl::string_view kScheme = "Bearer ";
  const absl::string_view given(header->data(), header->size());
  const std::lock_guard lock(mutex_);
  if (absl::StartsWithIgnoreCase(given, kScheme) &&
      given.size() == kScheme.size() + token_.size() &&
      CRYPTO_memcmp(given.data() + kScheme.size(), token_.data(), token_.size()) == 0) {
    return absl::OkStatus();
  }
  return absl::UnauthenticatedError("the bearer token is wrong");
}

std::shared_ptr<const Tls> Secrets::tls() const {
  const std::lock_guard lock(mutex_);
  return tls_;
}

}  // namespace farpoint::server
