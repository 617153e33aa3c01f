// The subcommands. Each declares its flags and returns the function that runs it.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "model/base/status.h"

namespace farpoint::cli {

enum class Exit { kDone = 0, kFailed = 1, kUsage = 2, kOodTripped = 3 };

using Command = std::function<absl::StatusOr<Exit>()>;

Command DeclareTrain(CLI::App& app);
Command DeclarePredict(CLI::App& app);
Command DeclareEvaluate(CLI::App& app);
Command DeclareCompare(CLI::App& app);
Command DeclareCalibrate(CLI::App& app);
Command DeclareInspect(CLI::App& app);
Command DeclareReport(CLI::App& app);
Command DeclareServe(CLI::App& app);

}  // namespace farpoint::cli
