// Flags that several subcommands share.
#pragma once

#include <optional>
#include <string>

#include "cli/command.h"
#include "data/read/row_reader.h"
#include "data/table/text.h"
#include "farpoint/predictions.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint::cli {

// Accepts a number between 0 and 1; the two themselves only `with_ends`.
CLI::Validator Fraction(bool with_ends = false);

void DeclareDecimalFlag(CLI::App& app, std::optional<DecimalMark>& decimal);

void DeclareDateOrderFlag(CLI::App& app, v1::DateOrder& order);

// --labels and --on.
void DeclareLabelFlags(CLI::App& app, ReadOptions& read);

void DeclareTrustLabelsFlag(CLI::App& app, bool& trust);

void DeclareAllowMissingFlag(CLI::App& app, bool& allow);

// --costs and --review-cost.
void DeclareCostFlags(CLI::App& app, PredictOptions& options);

// DATA: one file or more.
void DeclareDataArgument(CLI::App& app, Paths& data, const std::string& about);

// Sets `threads` to its default, the available cores.
void DeclareThreadsFlag(CLI::App& app, int& threads);

}  // namespace farpoint::cli
