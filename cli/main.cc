#include <algorithm>
#include <cstdio>
#include <iostream>
#include <memory>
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
      {"train", "Fit a model to a table or to images, and calibrate its flag", DeclareTrain},
      {"predict", "Answer rows, from a model file or a server", DeclarePredict},
      {"drift", "Say whether rows differ from the training rows, and how", DeclareDrift},
      {"evaluate", "Score a model on test rows", DeclareEvaluate},
      {"compare", "Cross-validate several model families on a table", DeclareCompare},
      {"select", "Choose the rows whose labels would teach a model the most", DeclareSelect},
      {"learn", "Teach a model new rows, without its training file", DeclareLearn},
      {"calibrate", "Refresh a model's flag and intervals from newer rows", DeclareCalibrate},
      {"inspect", "Describe a model", DeclareInspect},
      {"report", "Draw a model's scores and uncertainty on one HTML page", DeclareReport},
      {"serve", "Answer rows over gRPC, with Prometheus metrics", DeclareServe},
  };
}

// Shows a flag with the name of its value, and leaves its rules to the messages.
class PlainHelp : public CLI::Formatter {
 public:
  PlainHelp() { column_width(34); }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string type = option->get_type_size() == 0 ? "" : option->get_type_name();
    return type.empty() ? "" : " " + type;
  }
};

// An unset variable in `--token-file "$TOKEN"` must not pass for a flag that was left out.
void RefuseEmptyValues(const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    if (std::ranges::count(option->results(), "") == 0) continue;
    throw CLI::ValidationError(option->get_name() + " is empty");
  }
}

Exit Run(int argc, char** argv) {
  CLI::App app("Deep Gaussian processes that say when not to trust them.", "farpoint");
  app.set_version_flag("--version", "farpoint " FARPOINT_VERSION);
  app.require_subcommand(0, 1);
  app.formatter(std::make_shared<PlainHelp>());
  std::vector<std::pair<CLI::App*, Command>> commands;
  for (const Subcommand& subcommand : Subcommands()) {
    CLI::App* part = app.add_subcommand(subcommand.name, subcommand.description);
    commands.emplace_back(part, subcommand.declare(*part));
  }

  try {
    app.parse(argc, argv);
    for (const CLI::App* chosen : app.get_subcommands()) RefuseEmptyValues(*chosen);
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
