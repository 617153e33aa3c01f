#include <algorithm>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "base/option_name.h"
#include "cli/command.h"
#include "cli/help.h"

namespace farpoint::cli {
namespace {

struct Subcommand {
  const char* name;
  const char* description;
  const char* example;  // What follows the name.
  Command (*declare)(CLI::App&);
};

// In the order that --help lists them.
std::vector<Subcommand> Subcommands() {
  return {
      {"train", "Fit a model, or without --target a guard, to a table or to images",
       "readings.csv --target power_kw --out pump.farpoint", DeclareTrain},
      {"predict", "Answer rows, from a model file or a server",
       "pump.farpoint today.csv --only ood --keep all --explain 2", DeclarePredict},
      {"filter", "Pass ordinary rows on unchanged, and set the others aside",
       "pump.farpoint today.csv --out clean.csv --rejected held.csv", DeclareFilter},
      {"drift", "Say whether rows differ from the training rows, and how",
       "pump.farpoint today.csv --fail-on-drift", DeclareDrift},
      {"evaluate", "Score a model on test rows", "pump.farpoint test.csv --ood faulty.csv",
       DeclareEvaluate},
      {"compare", "Cross-validate several model families on a table",
       "readings.csv --target power_kw --family ddgp,svgp", DeclareCompare},
      {"select", "Choose the rows whose labels would teach a model the most",
       "pump.farpoint today.csv --rows 50 --out to_label.csv", DeclareSelect},
      {"learn", "Teach a model new rows, without its training file",
       "pump.farpoint labelled.csv --out taught.farpoint", DeclareLearn},
      {"calibrate", "Refresh a model's flag and intervals from newer rows",
       "pump.farpoint recent.csv --out refreshed.farpoint", DeclareCalibrate},
      {"inspect", "Describe a model", "pump.farpoint", DeclareInspect},
      {"report", "Draw a model's scores and uncertainty on one HTML page",
       "pump.farpoint test.csv --out report.html", DeclareReport},
      {"serve", "Answer rows over gRPC and HTTP, with Prometheus metrics",
       "pump.farpoint --http-listen 127.0.0.1:8080", DeclareServe},
      {"feedback", "Send true targets to a server, which scores every loaded version",
       "pump labelled.csv --server 127.0.0.1:50051", DeclareFeedback},
  };
}

std::string Example(const Subcommand& subcommand) {
  return absl::StrCat("    farpoint ", subcommand.name, " ", subcommand.example, "\n");
}

// An unset variable in `--token-file "$TOKEN"` must not pass for a flag that was left out.
void RefuseEmptyValues(const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    if (std::ranges::count(option->results(), "") == 0) continue;
    throw CLI::ValidationError(option->get_name() + " is empty");
  }
}

Exit Run(int argc, char** argv) {
  SetOptionStyle(OptionStyle::kFlag);
  std::signal(SIGXFSZ, SIG_IGN);  // A file past its size limit is then an error like a full disk.
  CLI::App app("Predictions from tables, with intervals and a flag for unfamiliar rows.",
               "farpoint");
  app.set_version_flag("--version", "farpoint " FARPOINT_VERSION);
  app.require_subcommand(0, 1);
  const std::vector<Subcommand> subcommands = Subcommands();
  UsePlainHelp(app, Example(subcommands[0]) + Example(subcommands[1]));
  std::vector<std::pair<CLI::App*, Command>> commands;
  for (const Subcommand& subcommand : subcommands) {
    CLI::App* part = app.add_subcommand(subcommand.name, subcommand.description);
    UsePlainHelp(*part, Example(subcommand));
    commands.emplace_back(part, subcommand.declare(*part));
  }

  try {
    app.parse(argc, argv);
    for (const CLI::App* chosen : app.get_subcommands()) RefuseEmptyValues(*chosen);
  } catch (const CLI::Success& request) {  // --help, --help-all or --version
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
