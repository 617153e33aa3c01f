// Flags that several subcommands share.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "model/data/text.h"
#include "model/evaluate/evaluation.h"

namespace farpoint::cli {

// Accepts a number between 0 and 1; the two themselves only `with_ends`.
CLI::Validator Fraction(bool with_ends = false);

void DeclareDecimalFlag(CLI::App& app, std::optional<DecimalMark>& decimal);

// Sets `threads` to its default, the available cores.
void DeclareThreadsFlag(CLI::App& app, int& threads);

// MODEL, DATA and how to read it, for a subcommand that holds all of a file's answers at once.
struct TestFlags {
  void Declare(CLI::App& app, const std::string& about_data);
  void DeclareOod(CLI::App& app);
  std::vector<std::string> DataFiles() const;

  std::string model, data;
  std::vector<std::string> ood;
  ReadOptions read;
  int threads = 1;
};

struct TestRun {
  std::shared_ptr<const Predictor> predictor;
  Answered test;
  std::vector<Answered> unfamiliar;
};

// Loads the model, answers DATA and each --ood file, and tells the user of rows left out.
absl::StatusOr<TestRun> RunTest(const TestFlags& flags, const PredictOptions& options = {});

}  // namespace farpoint::cli
