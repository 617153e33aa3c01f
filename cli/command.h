// The subcommands. Each declares its flags on `app`, its own part of the command line, and returns
// the function that runs it.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

#include "farpoint/status.h"

namespace farpoint::cli {

enum class Exit { kDone = 0, kFailed = 1, kUsage = 2, kTripped = 3 };

// A status that is not OK is shown to the user and means kFailed.
using Command = std::function<absl::StatusOr<Exit>()>;

// Writes "farpoint: `message`" to standard error.
void Say(const std::string& message);

// Says `message` and returns kUsage, for flags that parse but make no sense together.
Exit WrongUsage(const std::string& message);

Command DeclareTrain(CLI::App& app);
Command DeclarePredict(CLI::App& app);
Command DeclareFilter(CLI::App& app);
Command DeclareDrift(CLI::App& app);
Command DeclareEvaluate(CLI::App& app);
Command DeclareCompare(CLI::App& app);
Command DeclareCalibrate(CLI::App& app);
Command DeclareSelect(CLI::App& app);
Command DeclareLearn(CLI::App& app);
Command DeclareInspect(CLI::App& app);
Command DeclareReport(CLI::App& app);
Command DeclareServe(CLI::App& app);
Command DeclareFeedback(CLI::App& app);

}  // namespace farpoint::cli
