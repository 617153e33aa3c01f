// What `evaluate`, `calibrate` and `report` share: a model, and its answers to whole files.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "model/jobs/testing.h"

namespace farpoint::cli {

// MODEL, DATA and how to read it.
struct TestFlags {
  void Declare(CLI::App& app, const std::string& about_data);
  void DeclareOod(CLI::App& app);
  std::vector<std::string> DataFiles() const;
  TestRequest Request() const;

  std::string model;
  Paths data;
  std::vector<std::string> ood;
  ReadOptions read;
  int threads = 1;
};

// Loads the model, answers DATA and each --ood file, and tells the user of rows left out.
absl::StatusOr<TestRun> RunTest(const TestFlags& flags, const PredictOptions& options = {});

}  // namespace farpoint::cli
