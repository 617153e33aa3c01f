#include <cstdio>
#include <iostream>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "cli/command.h"

namespace farpoint::cli {
namespace {

struct Subcommand {
  const char* name;
  const char* description;
  Command (*declare)(CLI::App&);
};

// In the order that --help lists them.
std::vector<Subcommand> Subcommands() {
  return {
      // {"name", "What it does", DeclareName},
      {"serve", "Answer rows over gRPC, with Prometheus metrics", DeclareServe},
  };
}

Exit Run(int argc, char** argv) {
  CLI::App app("Deep Gaussian processes that say when not to trust them.", "farpoint");
  app.set_version_flag("--version", "farpoint " FARPOINT_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  std::vector<std::pair<CLI::App*, Command>> commands;
  for (const Subcommand& subcommand : Subcommands()) {
    CLI::App* part = app.add_subcommand(subcommand.name, subcommand.description);
    commands.emplace_back(part, subcommand.declare(*part));
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {  // --help or --version
    app.exit(request);
    return Exit::kDone;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    return WrongUsage(absl::StrCat(error.what(), "; see farpoint ",
                                   chosen.empty() ? "" : chosen[0]->get_name() + " ", "--help"));
  }

  for (const auto& [part, command] : commands) {
    if (!part->parsed()) continue;
    absl::StatusOr<Exit> exit = command();
    if (exit.ok() && (std::fflush(stdout) != 0 || std::ferror(stdout))) {
      exit = absl::ErrnoToStatus(errno, "cannot write to standard output");
    }
    if (exit.ok()) return *exit;
    Say(std::string{exit.status().message()});
    return Exit::kFailed;
  }
  std::cerr << app.help();
  return Exit::kUsage;
}

}  // namespace

void Say(const std::string& message) { std::cerr << "farpoint: " + message + "\n"; }

Exit WrongUsage(const std::string& message) {
  Say(message);
  return Exit::kUsage;
}

}  // namespace farpoint::cli

int main(int argc, char** argv) {
  using farpoint::cli::Exit;
  try {
    return static_cast<int>(farpoint::cli::Run(argc, argv));
  } catch (const std::bad_alloc&) {
    std::fputs("farpoint: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "farpoint: %s\n", error.what());
  }
  return static_cast<int>(Exit::kFailed);
}
