// Flags that several subcommands share.
#pragma once

#include <optional>

#include "cli/command.h"
#include "model/table/text.h"

namespace farpoint::cli {

// Accepts a number between 0 and 1; the two themselves only `with_ends`.
CLI::Validator Fraction(bool with_ends = false);

void DeclareDecimalFlag(CLI::App& app, std::optional<DecimalMark>& decimal);

// Sets `threads` to its default, the available cores.
void DeclareThreadsFlag(CLI::App& app, int& threads);

}  // namespace farpoint::cli
