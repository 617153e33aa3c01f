#include "cli/connection_flags.h"

#include <string>

namespace farpoint::cli {

void DeclareConnectionFlags(CLI::App& command, ClientOptions& options) {
  CLI::Option* server =
      command
          .add_option("--server", options.server,
                      "Ask a running server, or replicas joined by commas; MODEL is NAME[@VERSION]")
          ->type_name("HOST:PORT");
  const auto with_server = [server](CLI::Option* option, const std::string& type) {
    option->group("Connection")->needs(server)->type_name(type);
  };
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    with_server(command.add_option(flag, value, help), type);
  };
  with_server(command.add_flag("--tls", options.tls, "Use TLS, trusting the system's authorities"),
              "");
  add("--tls-ca", options.tls_ca, "FILE", "Use TLS, trusting these authorities");
  add("--tls-cert", options.tls_cert, "FILE", "This client's certificate, for mutual TLS");
  add("--tls-key", options.tls_key, "FILE", "The key of that certificate");
  add("--tls-server-name", options.tls_server_name, "NAME",
      "The name in the server's certificate, if it is not HOST");
  add("--token-file", options.token_file, "FILE", "Send the bearer token in this file");
  with_server(
      command.add_option_function<double>(
          "--deadline",
          [&options](double seconds) { options.deadline = std::chrono::duration<double>(seconds); },
          "Time allowed for each batch, retries included (default 30)"),
      "SECONDS");
  add("--retries", options.retries, "N", "Further tries while no server is available (default 5)");
  add("--batch-rows", options.batch_rows, "N", "The most rows in one request (default 8192)");
}

}  // namespace farpoint::cli
