// What --help and --help-all print.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace farpoint::cli {

// --help lists the flags of this group, which is CLI11's default. --help-all lists every group.
inline constexpr char kEveryday[] = "Options";

// Makes the help of `app` begin with `examples`, and show a flag with the name of its value but
// leave its rules to the messages.
void UsePlainHelp(CLI::App& app, std::string examples);

}  // namespace farpoint::cli
