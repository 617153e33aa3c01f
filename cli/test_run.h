// What `evaluate`, `calibrate` and `report` share: a model, and its answers to whole files.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "jobs/testing.h"

namespace farpoint::cli {

// MODEL, DATA and how to read it.
struct TestFlags {
  void Declare(CLI::App& app, const std::string& about_data);
  void DeclareRivals(CLI::App& app);  // --ood, --against and --by.
  std::vector<std::string> DataFiles() const;
  absl::StatusOr<TestRequest> Request() const;

  std::string model, against, by;
  Paths data;
  std::vector<std::string> ood;
  ReadOptions read;
  PredictOptions options;
  int threads = 1;
  bool trust_labels = false;
};

}  // namespace farpoint::cli
