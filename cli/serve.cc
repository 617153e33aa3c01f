#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/option_name.h"
#include "cli/command.h"
#include "cli/help.h"
#include "server/server.h"

namespace farpoint::cli {
namespace {

struct ServeFlags {
  server::ServerOptions options;
  std::string log_level = "info";
};

void DeclareFlags(CLI::App& app, ServeFlags& flags) {
  server::ServerOptions& options = flags.options;
  std::string group = kEveryday;
  const auto finish = [&](CLI::Option* option, const char* type) {
    return option->type_name(type)->group(group);
  };
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return finish(app.add_option(flag, value, help)->capture_default_str(), type);
  };
  const auto add_bytes = [&](const char* flag, size_t& value, const char* help) {
    add(flag, value, "SIZE", help)
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
        ->default_str(absl::StrCat(value >> 20, "MiB"));
  };
  const auto add_seconds = [&](const char* flag, server::Seconds& value, const char* help) {
    const auto set = [&value](double seconds) { value = server::Seconds(seconds); };
    finish(app.add_option_function<double>(flag, set, help), "SECONDS")
        ->default_str(absl::StrCat(value.count()));
  };

  add("models", options.models, "FILE|DIRECTORY",
      "A model file, or a directory of NAME.farpoint or NAME/VERSION/model.farpoint")
      ->required();
  add("--listen", options.listen, "HOST:PORT", "Where to serve gRPC");
  add("--metrics-listen", options.metrics_listen, "HOST:PORT",
      "Where to serve /metrics, /healthz and /readyz");
  add("--http-listen", options.http_listen, "HOST:PORT", "Serve predictions over HTTP too, here");
  add("--log-rows", options.log_rows, "DIRECTORY", "Keep every answered row here, as JSON Lines");
  add("--tls-cert", options.tls_cert, "FILE", "Serve TLS with this certificate chain");
  add("--tls-key", options.tls_key, "FILE", "The key of that certificate");
  add("--token-file", options.token_file, "FILE", "Require the bearer token in this file");

  group = "Security";
  add("--tls-client-ca", options.tls_client_ca, "FILE",
      "Require client certificates from these authorities");
  finish(app.add_flag("--allow-similar", options.limits.similar,
                      "Let callers ask for similar training rows, which reveals their targets"),
         "");

  group = "Limits";
  server::Limits& limits = options.limits;
  add("--max-memory", limits.memory_bytes, "SIZE", "All that callers can make the server hold")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->default_str(absl::StrCat(limits.memory() >> 20, "MiB"));
  add_bytes("--max-message-bytes", limits.message_bytes, "The largest request");
  add("--max-rows", limits.rows, "N", "Rows in one request");
  add("--max-rows-in-flight", limits.rows_in_flight, "N", "Rows in all large requests at once");
  add("--max-requests-in-flight", limits.requests_in_flight, "N",
      "Requests being answered at once");
  add("--max-streams", limits.streams, "N", "Open streams");
  add_bytes("--max-model-bytes", limits.model_bytes, "The largest model file");
  add_seconds("--transfer-timeout", options.transfer_timeout,
              "How long a caller may take to send a request, or to read its reply");
  add_seconds("--idle-timeout", options.idle_timeout,
              "How long an idle HTTP connection stays open");

  group = "Operation";
  add("--threads", options.threads, "N", "Threads for large requests");
  add_seconds("--poll-interval", options.poll_interval,
              "How often to look for changed models, certificates and tokens");
  add_seconds("--drain-delay", options.drain_delay,
              "After SIGTERM, how long to take new calls while reporting NOT_SERVING");
  add_seconds("--drain-timeout", options.drain_timeout, "How long calls then have to finish");
  add_bytes("--max-log-rows-bytes", options.log_rows_bytes,
            "The space for --log-rows; the oldest files then go");
  add("--flagged-rows", options.flagged_rows, "FILE",
      "Write a sample of the flagged rows here, as JSON Lines");
  add_bytes("--max-flagged-rows-bytes", options.flagged_rows_bytes, "The space that they may take");
  add("--log-level", flags.log_level, "LEVEL", "debug, info, warning or error")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}).description(""));
}

void DeclareVariables(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr() || option == app.get_help_all_ptr()) continue;
    const std::string name = absl::StrReplaceAll(option->get_single_name(), {{"-", "_"}});
    option->envname("FARPOINT_" + absl::AsciiStrToUpper(name));
  }
}

absl::StatusOr<Exit> Serve(const ServeFlags& flags) {
  if (const absl::Status status = server::Validate(flags.options); !status.ok()) {
    return WrongUsage(absl::StrCat(status.message()));
  }
  SetOptionStyle(OptionStyle::kField);  // From here on, advice is for the senders of requests.
  spdlog::set_default_logger(spdlog::stderr_color_mt("farpoint"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(flags.log_level));

  // The server's threads inherit the mask, so these reach only sigwait.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A log at the limit on file sizes must not end the server.
  std::signal(SIGHUP, SIG_IGN);   // Operators send it to ask for a reload, which the polling does.

  FARPOINT_ASSIGN_OR_RETURN(const auto running, server::Server::Start(flags.options));
  int received = 0;
  sigwait(&signals, &received);
  // A second Ctrl-C does not wait for the drain.
  sigdelset(&signals, SIGTERM);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  return Exit::kDone;
}

}  // namespace

Command DeclareServe(CLI::App& app) {
  const auto flags = std::make_shared<ServeFlags>();
  DeclareFlags(app, *flags);
  for (CLI::Option* option : app.get_options()) {
    if (const std::string value = option->get_default_str(); !value.empty()) {
      option->description(absl::StrCat(option->get_description(), " (default ", value, ")"));
    }
  }
  app.footer("Each flag is also an environment variable: --log-rows is FARPOINT_LOG_ROWS.");
  // Only once `serve` is chosen, or CLI11 would hold a bad variable against every command.
  app.preparse_callback([&app](size_t) { DeclareVariables(app); });
  return [flags] { return Serve(*flags); };
}

}  // namespace farpoint::cli
